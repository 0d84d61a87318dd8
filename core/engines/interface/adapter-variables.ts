/**
 * The environment variables that decide which WebGPU adapters a job may have. A worker takes its environment from the
 * supervisor, which another terminal may have started, so these go to it in one variable that also tells which are unset.
 */

/** Vulkan's loader, Mesa and Dawn read these. */
// prettier-ignore
const DRIVER_VARIABLES = [
  'VK_DRIVER_FILES', 'VK_ICD_FILENAMES', 'VK_ADD_DRIVER_FILES', 'VK_LOADER_DRIVERS_SELECT', 'VK_LOADER_DRIVERS_DISABLE',
  'MESA_VK_DEVICE_SELECT', 'DRI_PRIME', 'DAWNNODE_BACKEND',
] as const;

/** Anneal reads these. */
// prettier-ignore
const CHOICE_VARIABLES = [
  'ANNEAL_ADAPTER', 'CUDA_VISIBLE_DEVICES', 'HIP_VISIBLE_DEVICES', 'ROCR_VISIBLE_DEVICES', 'ZE_AFFINITY_MASK',
  'SLURM_JOB_ID', 'SLURM_JOB_GPUS', 'SLURM_STEP_GPUS', 'SLURM_GPUS_ON_NODE',
] as const;

const NAMES = [...DRIVER_VARIABLES, ...CHOICE_VARIABLES];
export type AdapterVariables = Partial<Record<(typeof NAMES)[number], string>>;

/** Those of the host that the user spoke to. */
export function adapterVariables(): AdapterVariables {
  const passed = process.env.ANNEAL_ADAPTER_VARIABLES;
  if (passed) return JSON.parse(passed) as AdapterVariables;
  return Object.fromEntries(
    Object.entries(process.env).filter(([key]) => NAMES.some((name) => name === key)),
  );
}

export const passAdapterVariables = () => ({ ANNEAL_ADAPTER_VARIABLES: JSON.stringify(adapterVariables()) });

export function restoreDriverVariables(): void {
  const variables = adapterVariables();
  for (const name of DRIVER_VARIABLES) {
    if (variables[name] === undefined) delete process.env[name];
    else process.env[name] = variables[name];
  }
}
