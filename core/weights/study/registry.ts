/** The study's 18 conditions, in their fixed order, and the hash that names that definition. */
import { sha256 } from '../../system/files.ts';

export const REPAIRS = ['zero', 'layer_median', 'layer_mean'] as const;
export const CLIPS = [
  'layer_mean_std_6',
  'layer_mean_std_5',
  'layer_pct_0.01_99.99',
  'layer_pct_0.1_99.9',
] as const;
export type RepairMethod = (typeof REPAIRS)[number];
export type ClipStrategy = (typeof CLIPS)[number];

export interface Condition {
  condition_id: string;
  source: 'canonical_png' | 'jpeg_q100' | 'protected';
  /** Null where repairing does not apply. A repair that is not clipped has an empty `clip`. */
  repair: RepairMethod | null;
  clip: ClipStrategy | '' | null;
  payload_kind: 'materialized_rgb_png' | 'raw_jpeg' | 'high_png_low_jpeg';
  parent_raw_sha256: string;
}

const JPEG_SETTINGS = 'jpeg_q100:quality=100:subsampling=0:optimize=False';

/** Without the hash of a real JPEG, its settings stand in as the parent, so the registry is the same for every model. */
export function buildRegistry(jpegSha256 = sha256([JPEG_SETTINGS])): Condition[] {
  const entry = (
    condition_id: string,
    source: Condition['source'],
    payload_kind: Condition['payload_kind'],
    parent: string,
  ) => {
    return { condition_id, source, repair: null, clip: null, payload_kind, parent_raw_sha256: parent };
  };
  const repaired = (repair: RepairMethod, clip: ClipStrategy | '') => {
    const id = `jpeg_q100_repair_${repair}${clip && `_clip_${clip}`}`;
    return { ...entry(id, 'jpeg_q100', 'materialized_rgb_png', jpegSha256), repair, clip };
  };
  const protectedParent = sha256(['protected:high_png_low_jpeg_q100']);
  return [
    entry('png_baseline', 'canonical_png', 'materialized_rgb_png', sha256(['canonical_png:png_baseline'])),
    entry('jpeg_q100_raw', 'jpeg_q100', 'raw_jpeg', jpegSha256),
    ...REPAIRS.map((repair) => repaired(repair, '')),
    ...REPAIRS.flatMap((repair) => CLIPS.map((clip) => repaired(repair, clip))),
    entry('protected_high_png_low_jpeg_q100', 'protected', 'high_png_low_jpeg', protectedParent),
  ];
}

/** Of its JSON with sorted keys and no spaces. */
export const registryHash = (registry: Condition[]): string =>
  sha256([JSON.stringify(registry, Object.keys(registry[0]).sort())]);
