/** Calls that write a model as GGUF, for llama.cpp. */
import path from 'node:path';
import type { ExportPreview } from '../../export/output.ts';
import { typed, type Contract, type Handlers } from '../../rpc/protocol.ts';
import { formatOfName } from '../../system/output-rules.ts';
import { withStaging } from '../../system/outputs.ts';
import { userPath, workspacePath } from '../../system/paths.ts';
import { copyToStream, isStream } from '../../system/streams.ts';
import { withHeldCheckpoint } from '../../train/run/hold.ts';
import { PACK_SUFFIX } from '../../weights/pack/manifest.ts';
import { exportSidecarContract } from '../sidecars/export.ts';
import type { Services } from './common.ts';

const { preview, write } = exportSidecarContract;

export const exportContract = {
  /** `stem` is how the path of the file might start. */
  'export.preview': {
    input: preview.input.omit({ name: true }),
    output: typed<{ stem: string; types: ExportPreview }>(),
  },
  'export.gguf': { ...write, input: write.input.omit({ name: true, staging: true }) },
} satisfies Contract;

function placeOf(model: string): { name: string; parent: string } {
  const run = /([^\\/]+)[\\/]checkpoints[\\/](step-\d+)$/.exec(model);
  // A run's checkpoints and the workspace's copies come and go, so nothing is put beside those.
  const parent =
    run || model.startsWith(workspacePath() + path.sep) ? workspacePath('weights') : path.dirname(model);
  return { name: run ? `${run[1]}-${run[2]}` : path.basename(model, PACK_SUFFIX), parent };
}

export function exportHandlers({ sidecars }: Services): Handlers<typeof exportContract> {
  return {
    'export.preview': (input, { signal }) =>
      withHeldCheckpoint(userPath(input.checkpoint), async (checkpoint) => {
        const { name, parent } = placeOf(checkpoint);
        const types = await sidecars.export(signal, (call) =>
          call('preview', { checkpoint, name }, { signal }),
        );
        return { stem: path.join(parent, name), types };
      }),

    'export.gguf'(input, context) {
      const file = userPath(input.out);
      formatOfName(file, ['gguf'], 'a GGUF file');
      const streamed = isStream(file);
      return withHeldCheckpoint(userPath(input.checkpoint), (checkpoint) =>
        // No file can be made beside a device, so what goes to one is made in the workspace.
        withStaging(streamed ? workspacePath('cache', 'output') : file, async (staging) => {
          const out = streamed ? path.join(staging, 'output') : file;
          const request = { ...input, checkpoint, name: placeOf(checkpoint).name, out, staging };
          const result = await sidecars.export(context.signal, (call) => call('write', request, context));
          if (streamed) await copyToStream(out, file);
          return { ...result, file };
        }),
      );
    },
  };
}
