export { unpacked } from './read.ts';
