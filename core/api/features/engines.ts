/** Calls on the engines and the native runtime. */
import { z } from 'zod';
import { cpuChoice } from '../../engine/choice.ts';
import { diagnose, lacking, present, type Diagnosis } from '../../engine/doctor.ts';
import { installRuntime, type InstallProgress } from '../../engine/install.ts';
import { runtimeFiles } from '../../engine/runtime.ts';
import { forecastEngine, type EngineForecast } from '../../engine/select.ts';
import type { Contract, Handlers } from '../../rpc/protocol.ts';
import { toProblem } from '../../system/errors.ts';
import { installConsent, nothing, typed, type Services } from '../common.ts';

export const enginesContract = {
  'engines.doctor': { input: nothing, output: typed<Diagnosis>() },
  /** What a run with default settings would get. Quick, since it loads nothing. */
  'engines.forecast': { input: nothing, output: typed<EngineForecast>() },
  'engines.install': {
    input: z.object({ variant: z.enum(['cpu', 'cuda']), ...installConsent }),
    output: typed<{ runtime: string; folder: string }>(),
    event: typed<InstallProgress>(),
  },
} satisfies Contract;

export function enginesHandlers({ sidecars }: Services): Handlers<typeof enginesContract> {
  return {
    'engines.doctor': () =>
      diagnose(
        sidecars
          .inference(cpuChoice(null))('tryPortable', {})
          .then(
            () => present('TensorFlow.js on WebAssembly'),
            (error) => lacking(toProblem(error).message, 'Install Anneal again, with Node 20.19 or later.'),
          ),
      ),

    'engines.forecast': () => forecastEngine({ engine: 'auto', device: 'auto' }),

    async 'engines.install'({ variant, downloadMicromamba }, context) {
      const runtime = await installRuntime(variant, { downloadMicromamba, ...context });
      return { runtime, folder: runtimeFiles(runtime).root };
    },
  };
}
