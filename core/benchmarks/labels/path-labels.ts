/** Takes labels from a file's folders and from its name. */
import { Cells } from '../reading/cells.ts';
import { findGpu } from './gpu-names.ts';
import type { Profile } from './profile.ts';

/** Where a file lies within its source. */
export interface FileLocation {
  /** With slashes. It starts with the given folder's own name, and no other file has it. */
  label: string;
  /** From the given folder down. */
  folders: string[];
  /** Without its ending. */
  stem: string;
  /** Which of the folders names the machine. */
  machineLevel: number | null;
}

/** `isLab` says that the file has the lab's layout or columns, so that its workload may be guessed. */
export function pathLabels(profile: Profile, location: FileLocation, isLab: boolean): Cells {
  const { folders, stem, machineLevel } = location;
  const labels = new Cells();
  const add = (name: string, value: string | undefined) =>
    value && !labels.has(name) && labels.set(name, value);
  if (machineLevel !== null) add('machine', folders[machineLevel]);
  add('subdir', folders.slice((machineLevel ?? 0) + 1).join('/'));

  const [first] = stem.split('_');
  const guess = isLab ? profile.workloadGuesses.find(([pattern]) => pattern.test(stem))?.[1] : undefined;
  const [workload, source] = profile.workloads.includes(first)
    ? [first, 'file_name']
    : guess
      ? [guess, 'guess']
      : ['unknown'];
  add('workload', workload);
  add('workload_source', source);
  if (source === 'guess') add('workload_from_filename', first);

  const gpu = findGpu(profile, stem, true);
  add('gpu_from_name', gpu?.name);
  // A number such as 4090 is not a Slurm job, whether it is part of a GPU's name or stands for one.
  const rest = gpu ? `${stem.slice(0, gpu.start)}gpu${stem.slice(gpu.end).replace(/^(?!_|$)/, '_')}` : stem;
  for (const [name, pattern] of profile.fileNames) {
    const found = pattern.exec(name === 'slurm_job_id' ? rest : stem)?.[1];
    if (name === 'slurm_job_id' && !gpu && profile.gpuNumbers.test(found ?? '')) continue;
    add(name, name === 'model_from_name' ? found?.replace('_', '/') : found);
  }
  return labels;
}
