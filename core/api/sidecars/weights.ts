/** The calls on weights that hosts pass on to sidecars. */
import { z } from 'zod';
import { engineChoiceSchema } from '../../engines/interface/choice.ts';
import { typed, type Contract } from '../../rpc/protocol.ts';
import { replaceInput } from '../../system/output-rules.ts';
import type { Progress } from '../../system/progress.ts';
import type { Difference } from '../../weights/analysis/diff.ts';
import type { Histogram } from '../../weights/analysis/histogram.ts';
import type { TensorList, valueAt } from '../../weights/analysis/inspect.ts';
import type { Picture } from '../../weights/analysis/picture.ts';
import { VIEWS } from '../../weights/analysis/picture-layout.ts';
import type { TensorStatistics } from '../../weights/analysis/statistics.ts';
import type { PackReport } from '../../weights/pack/pack.ts';
import type { listStudies, OpenedStudy } from '../../weights/study/catalog.ts';
import type { StudyReport } from '../../weights/study/report.ts';

const MAX_PICTURE_SIDE = 2048;

const whole = z.int().nonnegative();
const side = z.int().min(1).max(MAX_PICTURE_SIDE);
const byPath = z.object({ path: z.string() });
const byTensor = byPath.extend({ tensor: z.string() });
/** A difference is this tensor minus the one of its name in `against`. */
const byView = byTensor.extend({
  view: z.enum([...VIEWS, 'difference']).default('values'),
  against: z.string().optional(),
});
const paths = z.array(z.string()).default([]);
const text = {
  data: paths,
  field: z.string().optional(),
  encoding: z.string().optional(),
  maxTokens: z.number().optional(),
};
const event = typed<Progress>();
const byOutput = byPath.extend({ out: z.string(), ...replaceInput });
export const studyInput = byOutput.extend({
  ...text,
  calibrationData: paths,
  comparisons: z.boolean().default(true),
  keepPayloads: z.boolean().default(false),
});
export const packInput = byOutput.extend({ ...text, evalData: paths, bits: z.number().optional() });

/** Calls that answer at once, in a sidecar that stays running. */
export const quickCalls = {
  inventory: {
    input: byPath.extend({ checksums: z.boolean().default(true) }),
    output: typed<TensorList & { pack: { bytes: number; lossless: boolean } | null }>(),
  },
  statistics: { input: byPath, output: z.void(), event: typed<TensorStatistics[]>() },
  histogram: { input: byTensor, output: typed<{ statistics: TensorStatistics; histogram: Histogram }>() },
  picture: {
    input: byView.extend({
      region: z.object({ x: whole, y: whole, width: whole.min(1), height: whole.min(1) }),
      most: z.object({ width: side, height: side }),
      scale: z.number().positive().optional(),
    }),
    output: typed<Picture>(),
  },
  valueAt: { input: byTensor.extend({ place: whole }), output: typed<ReturnType<typeof valueAt>>() },
  /** These two refuse bad input before a job is made of it. */
  checkStudy: { input: studyInput, output: z.void() },
  checkPack: { input: packInput, output: z.void() },
  studies: { input: z.object({}), output: typed<ReturnType<typeof listStudies>>() },
  /** The report that a study left in its folder, with its previews as PNGs. `path` is the model to check it against. */
  openStudy: {
    input: z.object({ folder: z.string(), path: z.string().optional() }),
    output: typed<OpenedStudy | null>(),
  },
} satisfies Contract;

/** Long work, each in a process of its own. `staging` is a hidden folder beside `out`. */
const writing = byOutput.extend({ staging: z.string(), streamed: z.boolean(), choice: engineChoiceSchema });

export const longCalls = {
  study: { input: writing.extend(studyInput.shape), output: typed<StudyReport>(), event },
  pack: {
    input: writing.extend(packInput.shape),
    output: typed<PackReport & { out: string; stamp: string }>(),
    event,
  },
  unpack: {
    input: writing,
    output: typed<{
      out: string;
      kind: string;
      files: number;
      bytes: number;
      lossless: boolean;
      notes: string[];
    }>(),
    event,
  },
  save: { input: writing.extend({ condition: z.string() }), output: typed<{ notes: string[] }>(), event },
  export: {
    input: writing.extend(byView.shape).extend({ format: z.enum(['png', 'npy']) }),
    output: typed<{ notes: string[] }>(),
    event,
  },
  diff: { input: z.object({ a: z.string(), b: z.string() }), output: typed<Difference>(), event },
} satisfies Contract;

export const weightsSidecarContract = { ...quickCalls, ...longCalls };
