/** A GPU that cannot be had: the software adapter, behind the preload `stand-in-adapter.cjs`. */
import fs from 'node:fs';
import path from 'node:path';
import { scratch } from './scratch.js';
import { SOFTWARE_ADAPTER } from './software-adapter.js';

export const RADEON = {
  name: 'AMD Radeon RX 7900 XTX (RADV NAVI31)',
  vendor: 'amd',
  driver: 'radv: Mesa 24.2.8',
};

/** With no `name`, it stays the software adapter that it is. A `fault` is `lost`, `memory`, `idle` or `crash`. */
export function standInAdapter(initial = RADEON) {
  const file = path.join(scratch(), 'adapter.json');
  let state = {};
  function set(changes) {
    state = { ...state, ...changes };
    fs.writeFileSync(`${file}.next`, JSON.stringify(state));
    fs.renameSync(`${file}.next`, file);
  }
  set(initial);
  return {
    set,
    environment: {
      ...SOFTWARE_ADAPTER.environment,
      NODE_OPTIONS: `--require ${JSON.stringify(path.join(import.meta.dirname, 'stand-in-adapter.cjs'))}`,
      STAND_IN_ADAPTER: file,
      CUDA_VISIBLE_DEVICES: undefined,
      SLURM_JOB_ID: undefined,
    },
    /** The command line of each process, for each time that it has started Dawn. */
    loads: () =>
      fs.existsSync(`${file}.loads`) ? fs.readFileSync(`${file}.loads`, 'utf8').trim().split('\n') : [],
  };
}
