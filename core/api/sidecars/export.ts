/** The work of the sidecar that exports a model. */
import { z } from 'zod';
import type { Exported, ExportPreview } from '../../export/output.ts';
import { EXPORT_TYPES } from '../../export/types.ts';
import { typed, type Contract } from '../../rpc/protocol.ts';
import { replaceInput } from '../../system/output-rules.ts';
import type { Progress } from '../../system/progress.ts';

const model = z.object({ checkpoint: z.string(), name: z.string() });

export const exportSidecarContract = {
  preview: { input: model, output: typed<ExportPreview>() },
  write: {
    input: model.extend({
      type: z.enum(EXPORT_TYPES),
      out: z.string().min(1),
      staging: z.string(),
      ...replaceInput,
    }),
    output: typed<Exported>(),
    event: typed<Progress>(),
  },
} satisfies Contract;
