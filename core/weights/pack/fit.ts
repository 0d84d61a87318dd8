/** Finds the finest pack that is within a budget. Sizes are those of real files, every byte counted. */
import path from 'node:path';
import type { StoredTensor } from '../../formats/tensors/safetensors.ts';
import { refusal } from '../../system/errors.ts';
import { remove } from '../../system/files.ts';
import { floatTensors, totalCount } from '../model/source.ts';
import { Allocation } from './allocate.ts';
import type { Member, Treat } from './contents.ts';
import type { Manifest } from './manifest.ts';
import { writePack, type Written } from './write.ts';

const MOST_PASSES = 8;

export interface Packing {
  /** Where attempts are written. */
  scratch: string;
  kind: Manifest['kind'];
  members: Member[];
  onProgress: (pass: number, fraction: number) => void;
}

export type Packed = Written & { treat: Treat | null };

/** What bits are counted against: the values of the float tensors, or of all if there are none. */
export function weightsIn(members: Member[]): number {
  const tensors = members.flatMap((member) => member.tensors);
  return totalCount(floatTensors({ tensors })) || totalCount(tensors);
}

async function attempt(
  { scratch, kind, members, onProgress }: Packing,
  pass: number,
  treat: Treat | null,
): Promise<Packed> {
  const file = path.join(scratch, `pass-${pass}.zip`);
  return {
    ...(await writePack(file, kind, members, treat, (fraction) => onProgress(pass, fraction))),
    treat,
  };
}

export const packLossless = (packing: Packing): Promise<Packed> => attempt(packing, 0, null);

export async function packWithin(
  packing: Packing,
  bits: number,
  sensitivityOf?: (tensor: StoredTensor) => number | undefined,
): Promise<Packed> {
  const { members } = packing;
  const weights = weightsIn(members);
  const budget = Math.floor((bits * weights) / 8);
  const original = members.reduce((sum, { bytes }) => sum + bytes, 0);
  if (budget > 0.5 * original) {
    const lossless = await packLossless(packing);
    if (lossless.bytes <= budget) return lossless;
    remove(lossless.file);
  }

  const allocation = new Allocation(
    members.flatMap(({ tensors }) => tensors),
    8 * budget,
    sensitivityOf,
  );
  // A pass over a large model takes minutes, so it settles for more slack.
  const slack = weights > 1e7 ? 0.04 : 0.006;
  let best: Packed | undefined;
  let [smallest, unforeseen, tried] = [Infinity, 0, 0];
  for (let pass = 1, misses = 0; pass <= MOST_PASSES; pass++) {
    const aim = budget * (1 - (slack / 2) * 2 ** Math.max(0, misses - 1));
    const coarseness = allocation.coarsenessFor(pass === MOST_PASSES && !best ? 0 : aim - unforeseen);
    if (coarseness === tried && (best || coarseness === allocation.coarsenessFor(0))) break;
    const packed = await attempt(packing, pass, allocation.treatAt((tried = coarseness)));
    smallest = Math.min(smallest, packed.bytes);
    unforeseen = packed.bytes - allocation.estimateBytes(coarseness);
    if (packed.bytes > budget) misses++;
    const worse = packed.bytes <= budget && packed.bytes > (best?.bytes ?? 0) ? best : packed;
    if (worse) remove(worse.file);
    if (worse !== packed) best = packed;
    if (best && best.bytes >= budget * (1 - slack)) break;
  }
  if (best) return best;
  const least = Math.ceil((800 * smallest) / weights) / 100;
  throw refusal(
    'too-few-bits',
    `No pack of it fits into ${bits} bits a weight: its headers, its other files and what is kept exactly take ${least} already.`,
    'Give {setting:bits} more than that, or leave it out for a lossless pack.',
  );
}
