/** The entry point of a workspace's supervisor. */
import { localExecutor } from '../jobs/supervisor/local-executor.ts';
import { runSupervisor } from '../jobs/supervisor/supervisor.ts';
import { LaunchService } from '../launch/monitor/service.ts';
import { LAUNCH_KIND } from '../launch/placement/submit.ts';
import { ServersService } from '../servers/service.ts';
import { COMMAND_KIND, RESULT_FILE } from '../sweep/external/task.ts';
import { runArtifacts } from '../train/artifacts.ts';
import { TRAIN_KIND } from '../train/run/files.ts';

const servers = new ServersService();
const launches = new LaunchService(
  servers,
  {
    [TRAIN_KIND]: runArtifacts,
    [COMMAND_KIND]: { results: [RESULT_FILE] },
  },
  [LAUNCH_KIND, COMMAND_KIND],
);
void runSupervisor(localExecutor, [servers, launches]);
