/** Calls on weights: looking at them, the study, and packs. */
import path from 'node:path';
import { z } from 'zod';
import { PORTABLE } from '../../engines/interface/choice.ts';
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
import { longWork, lookWork } from '../sidecars/weights.ts';
import type { Services } from './common.ts';
import { download } from './downloads.ts';
import { engineWanted } from './models.ts';

const internal = { staging: true, choice: true } as const;

export interface Places {
  /** The workspace's folder for this model's study. */
  study: string;
  /** A free path for what is made of it, but for its ending. */
  stem: string;
}

export const weightsContract = {
  'weights.inventory': lookWork.inventory,
  'weights.statistics': lookWork.statistics,
  'weights.histogram': lookWork.histogram,
  'weights.picture': lookWork.picture,
  'weights.valueAt': lookWork.valueAt,
  'weights.openStudy': lookWork.openStudy,
  'weights.places': { input: z.object({ path: z.string() }), output: typed<Places>() },
  'weights.study': { ...longWork.study, input: longWork.study.input.omit(internal).extend(engineWanted) },
  'weights.pack': { ...longWork.pack, input: longWork.pack.input.omit(internal).extend(engineWanted) },
  'weights.unpack': { ...longWork.unpack, input: longWork.unpack.input.omit(internal) },
  'weights.save': { ...longWork.save, input: longWork.save.input.omit(internal) },
  'weights.export': { ...longWork.export, input: longWork.export.input.omit(internal) },
  /** An export's content, for a window to save. */
  'weights.download': {
    ...longWork.export,
    input: longWork.export.input.omit({ ...internal, out: true }),
    output: typed<Uint8Array>(),
  },
  'weights.diff': longWork.diff,
} satisfies Contract;

function checkNumbers({ bits, maxTokens }: { bits?: number; maxTokens?: number }): void {
  if (bits !== undefined && !(bits > 0))
    throw refusal('bad-setting', `{setting:bits} is ${bits}, and must be above 0.`, 'Try 4.');
  if (maxTokens !== undefined && !(maxTokens >= 1))
    throw refusal('bad-setting', '{setting:maxTokens} must be at least 1.', 'Try 100000.');
}

function placesFor(model: string): Places {
  // A study stands for as long as the weights are not written again.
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

export function weightsHandlers({ sidecars }: Services): Handlers<typeof weightsContract> {
  type Writing = Exclude<keyof typeof longWork, 'diff'>;
  type Given<Name extends Writing> = Omit<InputOf<(typeof longWork)[Name]>, keyof typeof internal>;

  function write<Name extends Writing>(
    name: Name,
    input: Given<Name>,
    context: CallContext<Progress>,
    choice = PORTABLE,
  ) {
    const [source, out] = [input.path, input.out].map(userPath);
    return withStaging(out, async (staging) => {
      const whole = { ...input, path: source, out, staging, choice } as never;
      const result = await sidecars.once(choice, context.signal, (call) =>
        call(name, whole, context as never),
      );
      return result as OutputOf<(typeof longWork)[Name]>;
    });
  }

  const located = <Input extends { path: string; against?: string }>(input: Input): Input => ({
    ...input,
    path: userPath(input.path),
    against: input.against && userPath(input.against),
  });

  return {
    'weights.inventory': (input, { signal }) =>
      sidecars.weights('pictures')('inventory', located(input), { signal }),
    'weights.picture': (input, { signal }) =>
      sidecars.weights('pictures')('picture', located(input), { signal }),
    'weights.valueAt': (input, { signal }) =>
      sidecars.weights('pictures')('valueAt', located(input), { signal }),
    'weights.openStudy': ({ folder }, { signal }) =>
      sidecars.weights('pictures')('openStudy', { folder: userPath(folder) }, { signal }),
    'weights.statistics': (input, context) =>
      sidecars.weights('statistics')('statistics', located(input), context),
    'weights.histogram': (input, { signal }) =>
      sidecars.weights('statistics')('histogram', located(input), { signal }),
    'weights.places': (input) => placesFor(userPath(input.path)),

    async 'weights.study'({ engine, ...input }, context) {
      checkNumbers(input);
      return write(
        'study',
        input,
        context,
        input.data.length > 0 ? await inferenceChoice({ engine, device: 'cpu' }) : undefined,
      );
    },

    async 'weights.pack'({ engine, ...input }, context) {
      checkNumbers(input);
      return write(
        'pack',
        input,
        context,
        input.data.length + input.evalData.length > 0
          ? await inferenceChoice({ engine, device: 'cpu' })
          : undefined,
      );
    },

    'weights.unpack': (input, context) => write('unpack', input, context),
    'weights.save': (input, context) => write('save', input, context),
    'weights.export': (input, context) => write('export', located(input), context),

    'weights.download': (input, context) =>
      download('anneal weights export', (out) => write('export', { ...located(input), out }, context)),

    'weights.diff': ({ a, b }, context) =>
      sidecars.once(PORTABLE, context.signal, (call) =>
        call('diff', { a: userPath(a), b: userPath(b) }, context),
      ),
  };
}
