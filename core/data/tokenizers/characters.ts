export { Alphabet, countCharacters, nameCharacters } from './char.ts';
