/** Calls on weights: inspecting and comparing them, the study, and packs. */
import path from 'node:path';
import { z } from 'zod';
import { PORTABLE } from '../../engines/interface/choice.ts';
import type { ENGINE_OPTIONS } from '../../engines/interface/names.ts';
import { inferenceChoice } from '../../engines/select.ts';
import { WEIGHTS_FILE } from '../../formats/tensors/shards.ts';
import {
  typed,
  type CallContext,
  type Contract,
  type Handlers,
  type InputOf,
  type OutputOf,
} from '../../rpc/protocol.ts';
import { refusal } from '../../system/errors.ts';
import { sha256, statIfPresent } from '../../system/files.ts';
import { withStaging } from '../../system/outputs.ts';
import { userPath, workspacePath } from '../../system/paths.ts';
import type { Progress } from '../../system/progress.ts';
import { PACK_SUFFIX } from '../../weights/pack/manifest.ts';
import { longCalls, quickCalls } from '../sidecars/weights.ts';
import type { Services } from './common.ts';
import { engineInput } from './models.ts';
import { exportToWindow } from './window-export.ts';

const internal = { staging: true, choice: true } as const;

export interface OutputPaths {
  /** The workspace's folder for this model's study. */
  study: string;
  /** How the paths of packs and checkpoints that are made from it start. */
  stem: string;
}

export const weightsContract = {
  'weights.inventory': quickCalls.inventory,
  'weights.statistics': quickCalls.statistics,
  'weights.histogram': quickCalls.histogram,
  'weights.picture': quickCalls.picture,
  'weights.valueAt': quickCalls.valueAt,
  'weights.openStudy': quickCalls.openStudy,
  'weights.places': { input: z.object({ path: z.string() }), output: typed<OutputPaths>() },
  'weights.study': { ...longCalls.study, input: longCalls.study.input.omit(internal).extend(engineInput) },
  'weights.pack': { ...longCalls.pack, input: longCalls.pack.input.omit(internal).extend(engineInput) },
  'weights.unpack': { ...longCalls.unpack, input: longCalls.unpack.input.omit(internal) },
  'weights.save': { ...longCalls.save, input: longCalls.save.input.omit(internal) },
  'weights.export': { ...longCalls.export, input: longCalls.export.input.omit(internal) },
  /** An export's content, for a window to save. */
  'weights.download': {
    ...longCalls.export,
    input: longCalls.export.input.omit({ ...internal, out: true }),
    output: typed<Uint8Array>(),
  },
  'weights.diff': longCalls.diff,
} satisfies Contract;

/** Checks the numbers of a study or a pack, and finds an engine if there is text to run the model on. */
async function engineFor(
  input: { engine: (typeof ENGINE_OPTIONS)[number]; bits?: number; maxTokens?: number },
  texts: string[],
) {
  const { engine, bits = 1, maxTokens = 1 } = input;
  if (!(bits > 0)) throw refusal('bad-setting', `{setting:bits} is ${bits}, and must be above 0.`, 'Try 4.');
  if (!(maxTokens >= 1))
    throw refusal('bad-setting', '{setting:maxTokens} must be at least 1.', 'Try 100000.');
  return texts.length > 0 ? inferenceChoice({ engine, device: 'cpu' }) : PORTABLE;
}

function outputPathsFor(model: string): OutputPaths {
  // A study is valid for as long as the weights are not written again.
  const isFolder = statIfPresent(model)?.isDirectory();
  const { mtimeMs } =
    (isFolder && statIfPresent(path.join(model, WEIGHTS_FILE))) || (statIfPresent(model) ?? {});
  const key = sha256([model, String(mtimeMs)]).slice(0, 16);
  const run = /([^\\/]+)[\\/]checkpoints[\\/](step-\d+)$/.exec(model);
  const name = run
    ? `${run[1]}-${run[2]}`
    : path.basename(model, PACK_SUFFIX).replace(/\.safetensors(\.index\.json)?$/, '');
  // A run's checkpoints and the workspace's copies come and go, so nothing is put beside those.
  const parent =
    run || model.startsWith(workspacePath() + path.sep) ? workspacePath('weights') : path.dirname(model);
  return { study: workspacePath('studies', key), stem: path.join(parent, name) };
}

const resolved = <Input extends { path: string; against?: string }>(input: Input): Input => ({
  ...input,
  path: userPath(input.path),
  against: input.against && userPath(input.against),
});

export function weightsHandlers({ sidecars }: Services): Handlers<typeof weightsContract> {
  type Writing = Exclude<keyof typeof longCalls, 'diff'>;
  type Given<Name extends Writing> = Omit<InputOf<(typeof longCalls)[Name]>, keyof typeof internal>;

  function write<Name extends Writing>(
    name: Name,
    input: Given<Name>,
    context: CallContext<Progress>,
    choice = PORTABLE,
  ) {
    const out = userPath(input.out);
    return withStaging(out, (staging) => {
      const whole = { ...resolved(input), out, staging, choice } as never;
      const result = sidecars.once(choice, context.signal, (call) => call(name, whole, context as never));
      return result as Promise<OutputOf<(typeof longCalls)[Name]>>;
    });
  }

  const pictures = () => sidecars.weights('pictures');
  const statistics = () => sidecars.weights('statistics');
  return {
    'weights.inventory': (input, { signal }) => pictures()('inventory', resolved(input), { signal }),
    'weights.picture': (input, { signal }) => pictures()('picture', resolved(input), { signal }),
    'weights.valueAt': (input, { signal }) => pictures()('valueAt', resolved(input), { signal }),
    'weights.openStudy': ({ folder }, { signal }) =>
      pictures()('openStudy', { folder: userPath(folder) }, { signal }),
    'weights.statistics': (input, context) => statistics()('statistics', resolved(input), context),
    'weights.histogram': (input, { signal }) => statistics()('histogram', resolved(input), { signal }),
    'weights.places': (input) => outputPathsFor(userPath(input.path)),

    'weights.study': async (input, context) =>
      write('study', input, context, await engineFor(input, input.data)),
    'weights.pack': async (input, context) =>
      write('pack', input, context, await engineFor(input, [...input.data, ...input.evalData])),
    'weights.unpack': (input, context) => write('unpack', input, context),
    'weights.save': (input, context) => write('save', input, context),
    'weights.export': (input, context) => write('export', input, context),

    'weights.download': (input, context) =>
      exportToWindow('anneal weights export', (out) => write('export', { ...input, out }, context)),

    'weights.diff': ({ a, b }, context) =>
      sidecars.once(PORTABLE, context.signal, (call) =>
        call('diff', { a: userPath(a), b: userPath(b) }, context),
      ),
  };
}
