/** Sums of the study's counts. Pure. */

export const notFinite = (counts: Record<'nan_count' | 'posinf_count' | 'neginf_count', number>): number =>
  counts.nan_count + counts.posinf_count + counts.neginf_count;
