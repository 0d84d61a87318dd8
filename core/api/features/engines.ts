/** Calls on the engines and the native runtime. */
import { z } from 'zod';
import { adapterViews } from '../../engines/adapter-views.ts';
import { diagnose, type Diagnosis } from '../../engines/doctor.ts';
import { installRuntime, type InstallProgress } from '../../engines/runtime/install.ts';
import { runtimeFiles, VARIANTS } from '../../engines/runtime/runtime.ts';
import { previewEngine, type EnginePreview } from '../../engines/select.ts';
import { noInput, typed, type Contract, type Handlers } from '../../rpc/protocol.ts';
import type { AdapterView } from '../../servers/probe/adapters.ts';
import { installConsent } from './common.ts';
import { computeOptions } from './models.ts';

export const enginesContract = {
  'engines.doctor': { input: noInput, output: typed<Diagnosis>() },
  /** What a run would get. Quick, since it loads no engine. */
  'engines.forecast': { input: z.object(computeOptions), output: typed<EnginePreview>() },
  /** This machine's WebGPU adapters, for the board. */
  'engines.adapters': { input: noInput, output: typed<AdapterView[]>() },
  'engines.install': {
    input: z.object({ variant: z.enum(VARIANTS), ...installConsent }),
    output: typed<{ runtime: string; folder: string }>(),
    event: typed<InstallProgress>(),
  },
} satisfies Contract;

export const enginesHandlers: Handlers<typeof enginesContract> = {
  'engines.doctor': diagnose,
  'engines.forecast': previewEngine,
  'engines.adapters': adapterViews,
  async 'engines.install'({ variant, downloadMicromamba }, context) {
    const runtime = await installRuntime(variant, { downloadMicromamba, ...context });
    return { runtime, folder: runtimeFiles(runtime).root };
  },
};
