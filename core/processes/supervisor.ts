/** The entry point of a workspace's supervisor. */
import { localExecutor } from '../jobs/supervisor/local-executor.ts';
import { runSupervisor } from '../jobs/supervisor/supervisor.ts';
import { Remote } from '../launch/service.ts';
import { Cluster } from '../servers/service.ts';
import { COMMAND_KIND, RESULT_FILE } from '../sweep/external/task.ts';
import { trainCargo } from '../train/artifacts.ts';
import { TRAIN_KIND } from '../train/run/files.ts';

const cluster = new Cluster();
const remote = new Remote(cluster, { [TRAIN_KIND]: trainCargo, [COMMAND_KIND]: { results: [RESULT_FILE] } });
await runSupervisor(localExecutor, [cluster, remote]);
