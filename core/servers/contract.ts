/** What hosts may ask of the supervisor about servers. */
import { z } from 'zod';
import type { Contract } from '../rpc/protocol.ts';
import { serverSchema, thresholdSchema } from './config/server.ts';
import type { ServerView } from './probe/status.ts';
import type { QuestionEvent } from './ssh/questions.ts';

/** Part of every call that reaches a server. The supervisor may have been started by quite another host. */
export const callerSchema = z.object({
  environment: z.record(z.string(), z.string().optional()),
  /** Someone is there to answer the questions among this call's events. */
  attended: z.boolean(),
  /** The user asked for this very call, so a login that failed before is tried again. */
  retry: z.boolean(),
});
export type CallerInfo = z.infer<typeof callerSchema>;

export const answerSchema = z.object({ id: z.string(), answers: z.array(z.string()).nullable() });

export const clusterContract = {
  'servers.probe': {
    input: z.object({ server: serverSchema, threshold: thresholdSchema, caller: callerSchema }),
    output: z.custom<ServerView>(),
    event: z.custom<QuestionEvent>(),
  },
  'servers.answer': { input: answerSchema, output: z.void() },
} satisfies Contract;
