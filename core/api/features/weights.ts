/** Calls on weights: inspecting and comparing them, the study, and packs. */
import fs from 'node:fs';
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
import { readSlice, sha256, statIfPresent } from '../../system/files.ts';
import { withStaging } from '../../system/outputs.ts';
import { userPath, workspacePath } from '../../system/paths.ts';
import type { Progress } from '../../system/progress.ts';
import { copyToStream, isStream } from '../../system/streams.ts';
import { modelStamp, stampOf } from '../../weights/model/changes.ts';
import { PACK_SUFFIX } from '../../weights/pack/manifest.ts';
import { isPack } from '../../weights/pack/read.ts';
import { longCalls, quickCalls } from '../sidecars/weights.ts';
import { pause, type Services } from './common.ts';
import { engineInput } from './models.ts';
import { exportToWindow } from './window-export.ts';

const internal = { staging: true, streamed: true, choice: true } as const;

const WATCH_MS = 700;
const PART_BYTES = 1 << 22;

export interface OutputPaths {
  /** The workspace's folder for this model's first study. */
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
  'weights.studies': quickCalls.studies,
  'weights.openStudy': quickCalls.openStudy,
  /** Sends a stamp of the model's files at once, and another whenever they change. */
  'weights.watch': {
    input: z.object({ path: z.string() }),
    output: z.void(),
    event: typed<{ stamp: string }>(),
  },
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
  /** A part of a pack, for a window to save. The last part is empty, and all have the same stamp unless the pack has changed. */
  'weights.readPack': {
    input: z.object({ path: z.string(), offset: z.int().nonnegative() }),
    output: typed<{ content: Uint8Array; bytes: number; stamp: string }>(),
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
    const streamed = isStream(out);
    // No file can be made beside a device, so what goes to one is made in the workspace.
    return withStaging(streamed ? workspacePath('cache', 'output') : out, async (staging) => {
      const target = streamed ? path.join(staging, 'output') : out;
      const whole = { ...resolved(input), out: target, staging, streamed, choice } as never;
      const result = await sidecars.once(choice, context.signal, (call) =>
        call(name, whole, context as never),
      );
      if (streamed) await copyToStream(target, out);
      return (streamed && result ? { ...result, out } : result) as OutputOf<(typeof longCalls)[Name]>;
    });
  }

  const pictures = () => sidecars.weights('pictures');
  const statistics = () => sidecars.weights('statistics');
  return {
    'weights.inventory': (input, { signal }) => pictures()('inventory', resolved(input), { signal }),
    'weights.picture': (input, { signal }) => pictures()('picture', resolved(input), { signal }),
    'weights.valueAt': (input, { signal }) => pictures()('valueAt', resolved(input), { signal }),
    'weights.studies': (input, { signal }) => pictures()('studies', input, { signal }),
    'weights.openStudy': ({ folder, path: model }, { signal }) =>
      statistics()('openStudy', { folder: userPath(folder), path: model && userPath(model) }, { signal }),
    'weights.statistics': (input, context) => statistics()('statistics', resolved(input), context),
    'weights.histogram': (input, { signal }) => statistics()('histogram', resolved(input), { signal }),
    'weights.places': (input) => outputPathsFor(userPath(input.path)),

    async 'weights.watch'(input, { signal, emit }) {
      let sent: string | undefined;
      do {
        const stamp = modelStamp(userPath(input.path));
        if (stamp !== sent) emit({ stamp: (sent = stamp) });
      } while (await pause(WATCH_MS, signal));
    },

    'weights.readPack'(input) {
      const file = userPath(input.path);
      if (!isPack(file)) throw refusal('bad-pack', `There is no pack at ${file}.`, 'Write the pack again.');
      const content = new Uint8Array(readSlice(file, input.offset, PART_BYTES));
      return { content, bytes: fs.statSync(file).size, stamp: stampOf([file]) };
    },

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
