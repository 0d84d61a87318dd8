/** What a form shows of the chosen files. */
export { overviewOf, type TextOverview } from './sources.ts';
