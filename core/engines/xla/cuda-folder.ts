/** XLA looks for NVIDIA's assembler and its maths library in the system's CUDA toolkit, which may not exist. */
import fs from 'node:fs';
import path from 'node:path';

const FLAG = '--xla_gpu_cuda_data_dir';

/** Shows XLA the first of these folders that has them, unless the user has named one. It comes before XLA is loaded. */
export function setCudaDataDir(candidates: string[]): void {
  const folder = candidates.find((each) => fs.existsSync(path.join(each, 'nvvm', 'libdevice')));
  const flags = process.env.XLA_FLAGS ?? '';
  if (folder && !flags.includes(FLAG)) process.env.XLA_FLAGS = `${FLAG}="${folder}" ${flags}`;
}
