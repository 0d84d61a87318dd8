/** The questions about patterns for a job's log that a sidecar answers. */
import { z } from 'zod';
import { byId } from '../../jobs/store/folder.ts';
import type { JobPatterns, PatternPreview } from '../../metrics/patterns/preview.ts';
import { typed, type Contract } from '../../rpc/protocol.ts';

const tried = { input: byId.extend({ patterns: z.array(z.string()) }), output: typed<PatternPreview>() };

export const patternsContract = {
  'patterns.get': { input: byId, output: typed<JobPatterns>() },
  'patterns.preview': tried,
  /** They replace the job's patterns, unless their preview is refused. */
  'patterns.save': tried,
} satisfies Contract;
