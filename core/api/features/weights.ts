/** Calls on weights: inspecting and comparing them, the study, and packs. */
import fs from 'node:fs';
import path from 'node:path';
import { z } from 'zod';
import { PORTABLE } from '../../engines/interface/choice.ts';
import type { ENGINE_OPTIONS } from '../../engines/interface/names.ts';
import { inferenceChoice } from '../../engines/select.ts';
import { OTHER_ENDINGS } from '../../formats/tensors/any-format.ts';
import { WEIGHTS_FILE } from '../../formats/tensors/shards.ts';
import { byId } from '../../jobs/store/folder.ts';
import type { JobEntry } from '../../jobs/store/registry.ts';
import {
  noInput,
  typed,
  type CallContext,
  type Contract,
  type Handlers,
  type InputOf,
} from '../../rpc/protocol.ts';
import { cancellation, refusal } from '../../system/errors.ts';
import { readSlice, sha256, statIfPresent } from '../../system/files.ts';
import { withStaging } from '../../system/outputs.ts';
import { userPath, workspacePath } from '../../system/paths.ts';
import type { Progress } from '../../system/progress.ts';
import { copyToStream, isStream } from '../../system/streams.ts';
import { modelStamp, stampOf } from '../../weights/model/changes.ts';
import { PACK_SUFFIX } from '../../weights/pack/manifest.ts';
import { isPack, manifestOf } from '../../weights/pack/read.ts';
import { longCalls, packInput, quickCalls, studyInput } from '../sidecars/weights.ts';
import { pause, type Services } from './common.ts';
import { engineInput } from './models.ts';
import {
  awaitWeightJob,
  followWeightJob,
  listWeightJobs,
  submitWeightJob,
  type WeightJob,
} from './weight-jobs.ts';
import { exportToWindow } from './window-export.ts';

const internal = { staging: true, streamed: true, choice: true } as const;

const WATCH_MS = 700;
const PART_BYTES = 1 << 22;

export interface OutputPaths {
  /** The workspace's folder for this model's first study. */
  study: string;
  /** How the paths of packs and checkpoints that are made from it start. */
  stem: string;
  /** If it is the pack of one file, that file's ending. */
  ending: string;
}

const studyRequest = studyInput.extend(engineInput);
const packRequest = packInput.extend(engineInput);
type StudyRequest = z.infer<typeof studyRequest>;
type PackRequest = z.infer<typeof packRequest>;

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
  /** These two return once the job is made. */
  'weights.startStudy': { input: studyRequest, output: typed<JobEntry>() },
  'weights.startPack': { input: packRequest, output: typed<JobEntry>() },
  /** These two wait for a job, whoever has started it, and leave it running when they are cancelled. */
  'weights.followStudy': { ...longCalls.study, input: byId },
  'weights.followPack': { ...longCalls.pack, input: byId },
  /** These two start a job and wait for it. */
  'weights.study': { ...longCalls.study, input: studyRequest },
  'weights.pack': { ...longCalls.pack, input: packRequest },
  'weights.jobs': { input: noInput, output: typed<WeightJob[]>() },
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
  // These have no choice of device, and whoever names WebGPU wants the GPU.
  return texts.length > 0
    ? inferenceChoice({ engine, device: engine === 'webgpu' ? 'auto' : 'cpu' })
    : PORTABLE;
}

const runAndStepOf = (model: string) => /([^\\/]+)[\\/]checkpoints[\\/](step-\d+)$/.exec(model)?.slice(1);

const nameOfModel = (model: string): string =>
  runAndStepOf(model)?.join('-') ??
  path
    .basename(model, PACK_SUFFIX)
    .replace(/\.safetensors(\.index\.json)?$/, '')
    .replace(OTHER_ENDINGS, '');

async function outputPathsFor(model: string): Promise<OutputPaths> {
  const isFolder = statIfPresent(model)?.isDirectory();
  const { mtimeMs } =
    (isFolder && statIfPresent(path.join(model, WEIGHTS_FILE))) || (statIfPresent(model) ?? {});
  const key = sha256([model, String(mtimeMs)]).slice(0, 16);
  // A run's checkpoints and the workspace's copies come and go, so nothing is put beside those.
  const parent =
    runAndStepOf(model) || model.startsWith(workspacePath() + path.sep)
      ? workspacePath('weights')
      : path.dirname(model);
  const manifest = isPack(model) ? await manifestOf(model) : null;
  const ending = manifest?.kind === 'file' ? path.extname(manifest.files[0].name) : '';
  return { study: workspacePath('studies', key), stem: path.join(parent, nameOfModel(model)), ending };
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
      return streamed && result ? { ...result, out } : result;
    });
  }

  /** The worker runs in another folder, so the job stores no relative path. */
  async function start(
    kind: 'study' | 'pack',
    request: StudyRequest | PackRequest,
    texts: string[],
    signal: AbortSignal,
  ): Promise<JobEntry> {
    const choice = await engineFor(request, texts);
    const others =
      'evalData' in request
        ? { evalData: request.evalData.map(userPath) }
        : { calibrationData: request.calibrationData.map(userPath) };
    const [out, model] = [request.out, request.path].map(userPath);
    const input = { ...request, path: model, out, data: request.data.map(userPath), ...others };
    if (isStream(out)) {
      const what = kind === 'study' ? 'Anneal writes a folder here' : 'A job writes a file';
      const hint = `Give a ${kind === 'study' ? 'folder' : 'file'} as {setting:out}.`;
      throw refusal('out-taken', `${what}, which no pipe or device can take.`, hint);
    }
    await sidecars.once(PORTABLE, signal, (call) =>
      call(kind === 'study' ? 'checkStudy' : 'checkPack', input, { signal }),
    );
    if (signal.aborted) throw cancellation();
    return submitWeightJob(kind, nameOfModel(model), input, choice);
  }
  const textsOf = ({ data, evalData }: PackRequest) => [...data, ...evalData];
  const startStudy = (input: StudyRequest, signal: AbortSignal) => start('study', input, input.data, signal);
  const startPack = (input: PackRequest, signal: AbortSignal) => start('pack', input, textsOf(input), signal);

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

    'weights.startStudy': (input, { signal }) => startStudy(input, signal),
    'weights.startPack': (input, { signal }) => startPack(input, signal),
    'weights.followStudy': ({ id }, context) => followWeightJob(id, context),
    'weights.followPack': ({ id }, context) => followWeightJob(id, context),
    'weights.jobs': listWeightJobs,
    'weights.study': async (input, context) =>
      awaitWeightJob(await startStudy(input, context.signal), context),
    // A pipe ends with its caller, so a pack that goes into one is no job.
    'weights.pack': async (input, context) =>
      isStream(userPath(input.out))
        ? write('pack', input, context, await engineFor(input, textsOf(input)))
        : awaitWeightJob(await startPack(input, context.signal), context),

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
