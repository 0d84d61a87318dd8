/**
 * The engine of a new run or sweep on this machine. A job keeps its engine, so an adapter that `auto` finds is checked
 * before the job exists, while the CPU can still take its place.
 */
import { cachedProbe, recordFailedSelfCheck } from '../engines/checks.ts';
import type { EngineChoice } from '../engines/interface/choice.ts';
import { describeMethod } from '../engines/interface/method.ts';
import { ENGINES } from '../engines/registry.ts';
import type { InstallOptions, InstallProgress } from '../engines/runtime/install.ts';
import { selectEngine } from '../engines/select.ts';
import { bundleHash } from '../jobs/store/bundle.ts';
import { cancellation, failure } from '../system/errors.ts';
import type { Settings } from './settings/settings.ts';
import { checkedNetwork, selfCheck } from './worker/self-check.ts';

type Options = Omit<InstallOptions, 'emit'> & { emit: (event: InstallProgress | { status: string }) => void };

async function checkAdapter(choice: EngineChoice, settings: Settings, { signal, emit }: Options) {
  const { arch: architecture, optimizer } = settings;
  const methods = ENGINES[choice.name].methods(
    settings,
    checkedNetwork(architecture),
    await cachedProbe(choice),
  );
  const onStart = () => emit({ status: `Checking the results of the ${choice.gpu?.name}, once` });
  const code = bundleHash();
  let outcome = '';
  for (const method of methods) {
    const fault = await selfCheck({ choice, method, architecture, optimizer }, onStart, { code, signal });
    if (signal.aborted) throw cancellation();
    if (fault === null) return;
    outcome = `Even plain ${describeMethod(method)} failed there: ${fault.replace(/\.$/, '')}.`;
  }
  recordFailedSelfCheck(choice, outcome);
  throw failure('gpu-check-failed', `It did not pass Anneal's check. ${outcome}`, 'Update its driver.');
}

export const chooseEngine = (settings: Settings, options: Options) =>
  selectEngine(settings, options, (choice) => checkAdapter(choice, settings, options));
