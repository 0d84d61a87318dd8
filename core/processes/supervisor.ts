/** The entry point of a workspace's supervisor. */
import { Cluster } from '../cluster/service.ts';
import { localExecutor } from '../jobs/local-executor.ts';
import { runSupervisor } from '../jobs/supervisor.ts';

await runSupervisor(localExecutor, [new Cluster()]);
