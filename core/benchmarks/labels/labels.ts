/** Labels rows with what was measured and where: from the row itself, else from its file's metadata, else from the path. */
import type { Reader } from '../readers/reader.ts';
import { Cells } from '../reading/cells.ts';
import { gpuOf, type Gpu } from './gpu-names.ts';
import { pathLabels, type FileLocation } from './path-labels.ts';
import type { Profile } from './profile.ts';

/** The cells of a row that its labels depend on. */
export const LABEL_CELLS = [
  'gpu',
  'gpu_name',
  'gpu_info',
  'model',
  'model_id',
  'model_name',
  'served_model',
  'engine',
  'backend',
  'engine_version',
  'machine',
  'workload',
  'gpu_count',
  'vram_total_mib',
  'tensor_parallel',
];

/** Anneal sets these. A file's own values for them are kept under a qualified name. */
export const RESERVED_COLUMNS = [
  'source_file',
  'source_format',
  'source_tool',
  'metric_family',
  'rep_index',
  'is_aggregate',
  'is_failed',
];

const ENGINE_BY_COLUMN = {
  vllm_version: 'vllm',
  ollama_num_parallel: 'ollama',
  compute_type: 'faster-whisper',
};

export class Labeller {
  private readonly profile: Profile;
  private readonly gpus = new Map<string, Gpu>();

  constructor(profile: Profile) {
    this.profile = profile;
  }

  /** The cells that all rows with the label cells `own` share. It removes cells from `own`. */
  sharedCells(
    location: FileLocation,
    sourceFormat: string,
    reader: Reader,
    meta: Cells | undefined,
    own: Cells,
  ): Cells {
    const cells = new Cells()
      .set('source_file', location.label)
      .set('source_format', sourceFormat)
      .set('source_tool', reader.format);
    const fromPath = pathLabels(this.profile, location, reader.isLab ?? false);
    const placeholder = this.profile.modelPlaceholders.find((name) => own.get('model') === name);
    if (placeholder) cells.put('model_field_raw', own.take('model'), 'row');
    // The lab's tables have these under their common names alone.
    const use = (name: string) => (reader.isLab && sourceFormat === 'csv' ? own.take(name) : own.get(name));
    const rowGpu = own.has('gpu_name') ? own.take('gpu_name') : (use('gpu') ?? own.get('gpu_info'));
    if (!own.has('engine') && !reader.engine) cells.put('engine', use('backend'), 'row');
    cells.put('gpu_mem_total_mib', use('vram_total_mib'), 'row').putAll(own, 'row');
    meta?.forEach((value, name) =>
      cells.put(RESERVED_COLUMNS.includes(name) ? `env_${name}` : name, value, 'env'),
    );

    const fill = (name: string, value: string | undefined) =>
      value && !cells.has(name) && cells.set(name, value);
    const fileGpu = cells.take('gpu_name') ?? cells.get('gpu') ?? cells.get('gpu_info');
    this.nameGpu(cells, rowGpu ?? fileGpu, fromPath.get('gpu_from_name'));
    if (rowGpu && meta?.has('gpu_name')) cells.put('env_gpu_name', fileGpu, 'env');

    const implied = Object.entries(ENGINE_BY_COLUMN).find(([name]) => cells.has(name));
    const recorded = cells.get('engine') ?? (reader.engine ? undefined : cells.get('backend'));
    fill('engine', recorded ?? reader.engine ?? implied?.[1]);
    fill(
      'engine_source',
      recorded ? 'recorded' : reader.engine ? 'tool' : implied && `inferred_from_${implied[0]}`,
    );

    const named = ['served_model', 'model_id', 'model_name'].map((name) => cells.get(name)).find(Boolean);
    const alias = this.profile.modelAliases.find(([part]) => location.stem.includes(part))?.[1];
    fill('model', named ?? fromPath.get('model_from_name') ?? alias);
    fill('timestamp_utc', fromPath.get('timestamp_name'));
    if (cells.has('workload')) {
      const source = fromPath.take('workload_source');
      if (source !== 'file_name') fromPath.delete('workload');
      fromPath.set('workload_source', 'recorded');
    }
    cells.putAll(fromPath, 'path');

    if (cells.has('tensor_parallel')) fill('tensor_parallel_source', 'recorded');
    else if (meta?.get('gpu_count') === '1' && !own.has('gpu_count'))
      cells.set('tensor_parallel', '1').set('tensor_parallel_source', 'inferred_single_gpu');
    return cells;
  }

  private nameGpu(cells: Cells, recorded: string | undefined, fromName: string | undefined): void {
    const spelling = recorded ?? fromName;
    if (!spelling) return;
    const gpu = [spelling, fromName ?? ''].map((each) => this.gpu(each)).find(({ name }) => name);
    cells
      .put('gpu_name_raw', spelling, 'found')
      .put('gpu_name', gpu?.name, 'found')
      .put('gpu_vendor', gpu?.vendor, 'found');
    if (gpu && gpu.count > 1) cells.put('gpu_count', String(gpu.count), 'listed');
  }

  private gpu(spelling: string): Gpu {
    if (!this.gpus.has(spelling)) this.gpus.set(spelling, gpuOf(this.profile, spelling));
    return this.gpus.get(spelling) as Gpu;
  }
}
