/** What each kind of job uploads to a server, and what is downloaded from it. */
import type { OwnFiles } from '../../system/own-files.ts';

/** A file to put on a server. `to` is its path from the folder that the upload goes to. */
export type Upload = { to: string; mode?: number } & (
  | { text: string }
  | { link: string }
  /** With `sha256`, the upload fails if the file no longer has that hash. */
  | { file: string; sha256?: string }
);

export interface Destination {
  /** The server's work folder, to which a job's uploads go. */
  work: string;
  /** The job's folder, from the work folder. */
  path: string;
  /** Whether the job's text has to be copied. */
  upload: boolean;
}

export interface Artifacts {
  /** The files that the job reads. One that is there already is not sent again. */
  inputs?(folder: string, destination: Destination): Promise<Upload[]>;
  /** What other jobs need of this one once it is done, in case the server has lost it. */
  forDependents?(folder: string, path: string): Upload[];
  /** The files that are downloaded when the job ends. */
  results: string[];
  /** All that it has in its folder there, if that is more than its results. */
  files?: OwnFiles;
  /** A folder whose subfolders never change once they appear. These are downloaded while the job runs. */
  snapshots?: {
    folder: string;
    pattern: RegExp;
    isWhole(snapshot: string): boolean;
    afterDownload(job: string): void;
  };
}

/** A command's own files. They may be large, so they are downloaded only at the user's request. */
export const OUTPUT_FOLDER = 'output';
