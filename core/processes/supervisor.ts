/** The entry point of a workspace's supervisor. */
import { Sidecars } from '../api/sidecars/pool.ts';
import { GpuRecorder } from '../engines/gpu-recorder.ts';
import { localExecutor } from '../jobs/supervisor/local-executor.ts';
import { runSupervisor } from '../jobs/supervisor/supervisor.ts';
import { LaunchService } from '../launch/monitor/service.ts';
import { LAUNCH_KIND } from '../launch/placement/submit.ts';
import { AlertWatcher } from '../metrics/alerts/watcher.ts';
import { ServersService } from '../servers/service.ts';
import { COMMAND_KIND, RESULT_FILE } from '../sweep/external/task.ts';
import { holdAppCopy } from '../system/app-copy.ts';
import { runArtifacts } from '../train/artifacts.ts';
import { TRAIN_KIND } from '../train/run/files.ts';

holdAppCopy();
const servers = new ServersService();
const sidecars = new Sidecars();
const alerts = new AlertWatcher({
  list: async (id) => (await sidecars.reader('metrics')('series.list', { id })).series,
  close: () => sidecars.close(),
});
const launches = new LaunchService(servers, {
  artifacts: { [TRAIN_KIND]: runArtifacts, [COMMAND_KIND]: { results: [RESULT_FILE] } },
  commandKinds: [LAUNCH_KIND, COMMAND_KIND],
  beforeEnd: (job) => alerts.beforeEnd(job),
});
void runSupervisor(localExecutor, [servers, launches, new GpuRecorder(), alerts]);
