/** The weight lab's work that runs as a job. */

export const WEIGHT_JOB_KINDS = ['study', 'pack'] as const;
export type WeightJobKind = (typeof WEIGHT_JOB_KINDS)[number];

export const isWeightJob = ({ kind }: { kind: string }): boolean =>
  WEIGHT_JOB_KINDS.some((each) => each === kind);
