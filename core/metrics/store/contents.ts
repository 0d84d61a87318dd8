/** What a store tells of a run's series. */
import type { LogFormat, Setting } from '../readers/reader.ts';

export interface SeriesInfo {
  name: string;
  format: LogFormat;
  count: number;
  firstStep: number;
  lastStep: number;
  last: number;
  /** Of its finite values; NaN if it has none. */
  min: number;
  max: number;
  /** The first step whose value is NaN or infinite. */
  notFiniteAt: number | null;
  hasTime: boolean;
}

export interface JobSeries {
  series: SeriesInfo[];
  /** The hyperparameters that its logs hold. */
  settings: Map<string, Setting>;
  notes: string[];
}

/** In the order of their steps. The steps of a GPU's series are the job's seconds. */
export interface Points {
  steps: Float64Array;
  values: Float64Array;
  /** Since the run's first point; NaN where the log has no time. */
  seconds: Float64Array;
}
