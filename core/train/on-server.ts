/** Anneal's trainer on a server: the engine that it gets, how its worker is started, and text that lies there. */
import { hardwareFor, type Hardware } from '../engines/choose-layout.ts';
import { OLDEST_DRIVER } from '../engines/gpus.ts';
import type { EngineChoice } from '../engines/interface/choice.ts';
import type { Layout } from '../engines/interface/layout.ts';
import type { Device, EngineRequest } from '../engines/interface/names.ts';
import { ENGINES, enginesFor } from '../engines/registry.ts';
import { runtimeName } from '../engines/runtime/runtime.ts';
import type { EnginePreview } from '../engines/select.ts';
import { queryServer, QueryFailed, type RemoteOptions } from '../launch/client.ts';
import type { Resources } from '../launch/placement/choose.ts';
import type { GpuNeeds, RemoteWorker } from '../launch/spec/launch-spec.ts';
import type { Server } from '../servers/config/server.ts';
import { refusal } from '../system/errors.ts';
import type { RemoteTextInfo, TextQuery } from './plan.ts';
import { resolveSettings } from './resolve-settings.ts';
import { choiceToJson, tokenizerChoice } from './run/tokenizer-choice.ts';
import { textOf, type RunRequest } from './settings/schema.ts';

/** On a server, `auto` means the GPU: a job that finds none fails, and does not crawl on the CPU. */
function deviceOnServer(wanted: EngineRequest): Device {
  if (wanted.engine === 'webgpu')
    throw refusal(
      'bad-gpu-choice',
      'The WebGPU engine trains only on this machine.',
      "Leave out {setting:engine}, which takes XLA on a server's NVIDIA GPU, or train here.",
    );
  const obstacle = ENGINES[enginesFor(wanted, 'gpu')[0]].obstacle('gpu');
  const hint = 'Leave out {setting:engine}, or use {setting:device=cpu}.';
  if (obstacle && wanted.device === 'gpu') throw refusal('no-gpu', `No GPU can be used: ${obstacle}.`, hint);
  return obstacle || wanted.device === 'cpu' ? 'cpu' : 'gpu';
}

export const gpuNeedsOf = (wanted: EngineRequest): GpuNeeds | null =>
  deviceOnServer(wanted) === 'gpu' ? { vendor: 'nvidia', driver: OLDEST_DRIVER } : null;

export function serverHardware(
  { cores, memoryBytes }: Omit<Resources, 'server'>,
  wanted: EngineRequest,
): Hardware {
  const device = deviceOnServer(wanted);
  return hardwareFor(enginesFor(wanted, device)[0], device, cores, memoryBytes);
}

/** For checking a request before any server is probed: a machine on which everything fits. */
export function serverEnginePreview(wanted: EngineRequest): EnginePreview {
  const hardware = serverHardware({ cores: 4, memoryBytes: 1e12 }, wanted);
  return { hardware, gpu: null, needsInstall: false, install: null, needsMicromamba: false, notes: [] };
}

export function serverEngine(wanted: EngineRequest): EngineChoice {
  const device = deviceOnServer(wanted);
  const [name] = enginesFor(wanted, device);
  const variant = ENGINES[name].runtime(device);
  // Which card it gets is decided on the server, as each attempt starts.
  const gpu = device === 'gpu' ? { uuid: '', name: 'GPU' } : null;
  return { name, runtime: variant && runtimeName(variant), gpu };
}

type PlannedSize = { layout: Layout; parameters: number; memoryBytes?: number };

/** Of the machine, not of a GPU. Slurm kills a job that takes more than it asked for, so this errs upwards. */
function memoryMibOf({ gpu }: EngineChoice, { parameters, memoryBytes }: PlannedSize): number | undefined {
  // CUDA's libraries and the compiler, and two copies of the weights and their moments as they are loaded or saved.
  if (gpu) return 6144 + Math.ceil((2 * 3 * 4 * parameters) / 2 ** 20);
  // The plan leaves out the tokenizer.
  return memoryBytes && 1024 + Math.ceil((1.25 * memoryBytes) / 2 ** 20);
}

export function serverWorker(engine: EngineChoice, plan: PlannedSize): { worker: RemoteWorker } {
  const { layout } = plan;
  const environment = ENGINES[engine.name].environment(engine, layout);
  // The server has its own.
  delete environment.ANNEAL_PJRT_PLUGIN;
  if (engine.gpu) delete environment.CUDA_VISIBLE_DEVICES;
  const cores = engine.gpu ? null : layout.lanes * layout.threads;
  const memoryMib = memoryMibOf(engine, plan);
  return {
    worker: { runtime: engine.runtime, environment, cores, memoryMib, milestone: 'checkpoints/latest' },
  };
}

/** A form plans again at every keystroke. */
const FRESH_MS = 60_000;
const recentTexts = new Map<string, { at: number; facts: RemoteTextInfo }>();

/** The first of the servers that answers reads the text. Only a list of its files and its counts come back. */
export async function remoteText(
  request: RunRequest,
  [server, ...others]: Server[],
  options: RemoteOptions,
): Promise<RemoteTextInfo> {
  const { initFrom } = request;
  const { seed, tokenizer, vocabSize, arch, eos } = request.settings;
  const {
    settings,
    init,
    tokenizer: named,
  } = resolveSettings({
    initFrom,
    settings: initFrom ? { seed, eos } : { seed, eos, tokenizer, vocabSize, arch },
  });
  const choice = choiceToJson(tokenizerChoice(settings, init, named));
  const query: TextQuery = { ...textOf(request), seed: settings.seed, choice };
  const key = JSON.stringify([server, query]);
  for (const [each, { at }] of recentTexts) if (Date.now() - at >= FRESH_MS) recentTexts.delete(each);
  const recent = recentTexts.get(key);
  if (recent) return recent.facts;
  try {
    options.emit({ status: `Reading the text on ${server.name}` });
    const facts = await queryServer<RemoteTextInfo>(server, 'text', query, options);
    recentTexts.set(key, { at: Date.now(), facts });
    return facts;
  } catch (error) {
    if (others.length === 0 || error instanceof QueryFailed) throw error;
    return remoteText(request, others, options);
  }
}
