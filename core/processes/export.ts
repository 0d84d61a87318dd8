/** The entry point of the sidecar that exports a model. */
import { exportSidecarContract } from '../api/sidecars/export.ts';
import { exportGguf, previewExport } from '../export/output.ts';
import { dispatcher } from '../rpc/server.ts';
import { claimStaging } from '../system/outputs.ts';
import { throttleProgress } from '../system/progress.ts';
import { serveHost } from './serve-host.ts';

const call = dispatcher(exportSidecarContract, {
  preview: ({ checkpoint, name }) => previewExport(checkpoint, name),

  async write({ staging, ...request }, { emit }) {
    const { folder } = await claimStaging(staging);
    return exportGguf(request, folder, throttleProgress(emit));
  },
});

serveHost(call);
