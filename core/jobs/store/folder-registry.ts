/** Old names, for files that have yet to import registry.ts. */
export { folderRegistry, newId, type Entry } from './registry.ts';
