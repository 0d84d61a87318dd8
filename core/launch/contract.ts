/** What hosts may ask of the supervisor about jobs on servers. */
import { z } from 'zod';
import type { Contract } from '../rpc/protocol.ts';
import { serverSchema } from '../servers/config/server.ts';
import { callerSchema } from '../servers/contract.ts';
import type { QuestionEvent } from '../servers/ssh/questions.ts';
import type { Fetched } from './transfer/download.ts';
import type { Facts } from './transfer/facts.ts';

/** A login's question, or what is being done just now. */
export type RemoteEvent = QuestionEvent | { status: string };

const event = z.custom<RemoteEvent>();
const onServer = z.object({ server: serverSchema, caller: callerSchema });
const onJobs = z.object({ folders: z.array(z.string()), caller: callerSchema });

export const remoteContract = {
  'remote.facts': { input: onServer, output: z.custom<Facts>(), event },
  /** Has the worker's code answer a question about files that lie there. */
  'remote.ask': {
    input: onServer.extend({ name: z.string(), question: z.unknown(), downloadMicromamba: z.boolean() }),
    output: z.unknown(),
    event,
  },
  /** Looks at these jobs now, and waits for the results of those that have ended. */
  'remote.refresh': { input: onJobs, output: z.void(), event },
  'remote.pull': { input: onJobs, output: z.custom<Fetched>(), event },
  'remote.remove': { input: onServer.extend({ folder: z.string() }), output: z.void(), event },
} satisfies Contract;
