/** What each kind of job takes to a server, and what it brings home. Paths in parcels are from the work folder. */
import type { Parcel } from '../transfer/upload.ts';

export interface Destination {
  work: string;
  /** The job's folder, from the work folder. */
  path: string;
  upload: boolean;
}

export interface Cargo {
  /** The files that the job reads. One that is there already is not sent again. */
  inputs?(folder: string, destination: Destination): Promise<Parcel[]>;
  /** What a job that is done hands to one that needs it, should the server have lost it. */
  handOver?(folder: string, path: string): Parcel[];
  /** Files that come home by themselves. */
  results: string[];
  /** A folder whose subfolders never change once they appear. These come home while the job runs. */
  snapshots?: {
    folder: string;
    pattern: RegExp;
    isWhole(snapshot: string): boolean;
    /** Called once some have arrived in this job. */
    settle(job: string): void;
  };
}

export type CargoByKind = Record<string, Cargo | undefined>;

/** A command's own files. They may be large, so they come home only when the user asks. */
export const OUTPUT_FOLDER = 'output';

/** An attempt on a server, as the supervisor knows it. */
export interface Voyage {
  id: string;
  name: string;
  kind: string;
  folder: string;
  attempt: number;
}
