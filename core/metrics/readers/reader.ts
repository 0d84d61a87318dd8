/** What a reader of one format of log offers, and where it puts what it finds. */

/** Raise it when a reader gives other points than before. Jobs' logs are then read again. */
export const READERS_VERSION = 1;

/** Of one run. */
export const MAX_SERIES = 2000;
export const MAX_NAME_LENGTH = 250;
export const MAX_LINE_BYTES = 1 << 20;

export type Setting = string | number | boolean | null;

export interface LogSink {
  /** `time` is in seconds from any origin, or NaN. NaN and the infinities are values like any other. */
  add(name: string, step: number, value: number, time: number): void;
  /** The run went back: all that it had logged at this step and later no longer counts. */
  restart(step: number): void;
  /** A hyperparameter. Nested ones are named with dots. */
  setting(name: string, value: Setting): void;
  /**
   * Something was left out. Faults with the same words are counted, and only the first one's place is kept:
   * `fault('a line is not JSON', 'line 12')`.
   */
  fault(what: string, where: string): void;
}

/** How far a file has been read. It is stored as JSON between calls. */
export interface Cursor<State = unknown> {
  offset: number;
  state?: State;
}

export interface Reading<State = unknown> extends Cursor<State> {
  file: string;
  /** Nothing more will be written, so a last line or record that is not whole is read or noted, and not waited for. */
  isFinished: boolean;
  /** The source's. */
  option?: string;
}

export const LOG_FORMATS = [
  'trainer',
  'lines',
  'gpus',
  'tensorboard',
  'lightning',
  'trainer-state',
  'wandb',
  'pattern',
  'settings',
] as const;
/** Where two formats have a series of one name, the earlier in the list supplies it. */
export type LogFormat = (typeof LOG_FORMATS)[number];

export interface LogReader<State = unknown> {
  format: LogFormat;
  /** Each save replaces the file. It is then read from its start, and what it gave before is dropped. */
  isRewritten?: boolean;
  /**
   * Reads on from the cursor to the file's end, in memory that does not grow with an appended file. Null says that a
   * rewritten file is half written, so that what it gave before stands. A refusal ends the reading of this file.
   */
  read(reading: Reading<State>, sink: LogSink): Cursor<State> | null;
}

/** One file of a run's log. */
export interface Source {
  /** Names it within the run, for good, and in notes: a relative path. */
  key: string;
  file: string;
  reader: LogReader;
  /** Such as the pattern, or which run of the file is meant. When it changes, the file is read again. */
  option?: string;
  /**
   * Files of one group go on from one another, in the order in which they are listed: a later one is a restart. A name
   * that several groups have becomes "GROUP/NAME" in each, as with Keras's `train` and `validation`.
   */
  group: string;
}
