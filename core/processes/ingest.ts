/** The entry point of a process that reads benchmark files. It loads DuckDB only to store a table. */
import os from 'node:os';
import { ingestContract } from '../api/sidecars/benchmarks.ts';
import { ingest } from '../benchmarks/ingest.ts';
import { previewIngest } from '../benchmarks/plan.ts';
import { dispatcher } from '../rpc/server.ts';
import { claimStaging } from '../system/outputs.ts';
import { throttleProgress } from '../system/progress.ts';
import { serveHost } from './serve-host.ts';

/** Each has a heap of its own, and beyond this many the disk sets the pace. */
const THREADS = Math.min(6, os.availableParallelism());

serveHost(
  dispatcher(ingestContract, {
    preview: previewIngest,
    async ingest({ out, staging, overwrite, askFirst, ...request }, { emit }) {
      const csv = out && staging ? { out, overwrite, askFirst, ...(await claimStaging(staging)) } : null;
      return JSON.stringify(await ingest(request, csv, throttleProgress(emit), THREADS));
    },
  }),
);
