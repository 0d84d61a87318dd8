/** A server and the thresholds, under the keys that the servers file gives them. */
import { z } from 'zod';

const text = (error: string) => z.string({ error }).trim().min(1, { error });
const matching = (pattern: RegExp, error: string) => z.string({ error }).trim().regex(pattern, { error });
const flag = z.boolean({ error: 'must be true or false' });
const file = text('must be a path');

/** ssh hands hosts and users to the shell in a ProxyCommand, and takes a leading dash for a flag. */
const HOST = /^(?!-)[\p{L}\p{N}_.:%+-]+$/u;
const USER = /^(?!-)[\p{L}\p{N}_.@\\+-]+$/u;

const slurmSchema = z.object(
  {
    partition: matching(/^[\w.,+-]+$/, 'must be the name of a partition').optional(),
    account: matching(/^[\w.@:+-]+$/, 'must be the name of an account').optional(),
    time_limit: matching(
      /^(\d+-)?\d+(:[0-5]?\d){0,2}$/,
      'must be a time as Slurm writes it, such as "4:00:00" or "2-00:00:00"',
    ).optional(),
    /** For each GPU of a job, or for each node of a job without any. */
    cpus: z.int({ error: 'must be a whole number above 0' }).positive().optional(),
    /** Slurm does not tell how large its cards are, and a run is planned for this. */
    gpu_memory_gib: z.number({ error: 'must be a number above 0' }).positive().optional(),
    /** More flags for sbatch, which win over Anneal's. */
    options: z
      .array(matching(/^-/, 'must hold flags of sbatch, such as "--mem=32G"'), {
        error: 'must be a list, such as ["--mem=32G"]',
      })
      .optional(),
  },
  { error: 'must be an object, such as {"partition": "gpu"}' },
);

const entrySchema = z.object(
  {
    name: matching(/^\P{Cc}{1,64}$/u, 'must be text of 1 to 64 characters').refine(
      (name) => name.toLowerCase() !== 'auto',
      'cannot be "auto", which stands for any server',
    ),
    /** This machine, reached without ssh. */
    local: flag.default(false),
    host: matching(HOST, 'must be an address or an ssh alias, without a user or spaces').optional(),
    port: z.int({ error: 'must be a whole number from 1 to 65535' }).min(1).max(65535).optional(),
    user: matching(USER, 'must be a login name').optional(),
    identity_file: file.optional(),
    known_hosts: file.optional(),
    system_ssh: flag.default(false),
    /** The lowest comes first. */
    priority: z.number({ error: 'must be a number' }).default(1),
    data_ready: flag.default(true),
    /** On the server, so `~` is its home folder. */
    work_dir: file.default('~/anneal'),
    setup: text('must be a line of bash').optional(),
    /** Present on a login node, even if empty. */
    slurm: slurmSchema.optional(),
  },
  { error: 'must be an object, such as {"name": "gpu1"}' },
);

export const serverSchema = entrySchema
  .refine(({ local, host, name }) => local || host !== undefined || HOST.test(name), {
    path: ['host'],
    error: 'is needed, since the name is no address or ssh alias',
  })
  .refine(({ local, host }) => !local || host === undefined, {
    path: ['host'],
    error: 'must be left out for this machine ("local": true)',
  });
export type Server = z.output<typeof serverSchema>;

export const thresholdSchema = z.object(
  {
    max_memory_used_mib: z.number({ error: 'must be a number above 0' }).positive().default(1024),
    max_utilization_percent: z.number({ error: 'must be a number above 0' }).positive().default(10),
    observe_sec: z.number({ error: 'must be a number from 0 to 60' }).min(0).max(60).default(3),
  },
  { error: 'must be an object, such as {"observe_sec": 3}' },
);
export type Threshold = z.output<typeof thresholdSchema>;

export const KEYS = {
  server: Object.keys(entrySchema.shape),
  slurm: Object.keys(slurmSchema.shape),
  threshold: Object.keys(thresholdSchema.shape),
};

export const THIS_MACHINE = serverSchema.parse({ name: 'local', local: true });
