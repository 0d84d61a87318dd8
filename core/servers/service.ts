/** The supervisor's part in servers: it owns the connections, so that one login serves every host. */
import type { SupervisorFeature } from '../jobs/supervisor/supervisor.ts';
import type { CallContext, Handlers } from '../rpc/protocol.ts';
import { serverCalls, type CallerInfo } from './client.ts';
import { Prober } from './probe/prober.ts';
import { Connections, type LoginSession } from './ssh/connections.ts';
import { QuestionRelay, type QuestionEvent } from './ssh/questions.ts';
import type { Environment } from './transport/local.ts';

export class ServersService implements SupervisorFeature {
  readonly connections = new Connections();
  readonly prober = new Prober(this.connections);
  private readonly questions = new QuestionRelay();
  /** The latest caller's, for work that no host waits on: it has the ssh agent that is alive now. */
  environment: Environment = process.env;

  readonly contract = serverCalls;
  readonly handlers: Handlers<typeof serverCalls> = {
    'servers.probe': ({ server, threshold, caller }, context) =>
      this.prober.probe(server, threshold, this.accessFor(caller, context)),
    'servers.answer': ({ id, answers }) => this.questions.answer(id, answers),
  };

  /** For the length of a host's call, whose events carry the login's questions. */
  accessFor({ environment, attended, retry }: CallerInfo, context: CallContext<QuestionEvent>): LoginSession {
    this.environment = environment;
    const ask = attended ? this.questions.askerFor(context.emit) : undefined;
    return { environment, retry, ask, signal: context.signal };
  }

  isInUse(): boolean {
    return this.connections.closeIdle();
  }

  close(): void {
    this.connections.close();
  }
}
