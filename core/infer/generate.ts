export { generateAll, pickToken } from './sample.ts';
