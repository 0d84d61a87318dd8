/** Old names, for files that have yet to import client.ts. */
export type { RemoteEvent } from './client.ts';
