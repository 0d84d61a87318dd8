/**
 * A corpus that needs no network: short fables from a small grammar. A model learns its spelling in seconds
 * and its sentences in minutes, and remembering who a tale is about takes attention.
 */
import { STREAM, uniformStream } from '../nn/random.ts';

const list = (items: string) => items.split('|');
const NAMES = list(
  'Ada|Bram|Cora|Dov|Elsa|Finn|Greta|Hugo|Ines|Jonas|Kira|Leo|Mina|Nils|Oda|Pia|Quin|Rosa|Sven|Tova',
);
const TRADES = list(
  'smith|baker|weaver|potter|sailor|shepherd|glassblower|miller|mapmaker|beekeeper|clockmaker|painter',
);
const ANIMALS = list('fox|heron|otter|crow|badger|hare|owl|goat|toad|wolf|sparrow|tortoise');
const TEMPERS = list(
  'patient|proud|curious|quiet|hasty|kind|stubborn|clever|gloomy|cheerful|careful|restless',
);
const PLACES = list(
  'harbour|forest|market|river|mountain|orchard|lighthouse|meadow|bridge|quarry|marsh|well',
);
const THINGS = list('key|bell|lantern|kettle|ring|compass|ladder|mirror|flute|hammer|spoon|basket');
const MATERIALS = list('copper|silver|wooden|glass|tin|golden|broken|heavy|tiny|rusty');
const TIMES = list(
  'One morning|One evening|At midnight|In the spring|After the storm|On market day|Before dawn',
);

const PLOT = [
  list(
    '{name} was a {temper} {trade} who lived near the {home}.|Near the {home} there lived a {temper} {trade} called {name}.',
  ),
  list(
    '{time}, {name} lost a {material} {thing} and could not find it anywhere.|{time}, the wind carried off the {material} {thing} that {name} loved best.|{time}, {name} dreamed of a {material} {thing} and set out to look for it.',
  ),
  list(
    'So {name} walked to the {place}, where a {mood} {animal} was waiting.|The road led to the {place}, and there sat a {mood} {animal}.|At the {place}, {name} met a {mood} {animal}.',
  ),
  list(
    '\n"Have you seen my {thing}?" asked {name}.|\n"I am looking for a {material} {thing}," said {name}.|\n"Good {animal}, will you help a poor {trade}?" said {name}.',
  ),
  list(
    '\n"Wait until the fire has cooled," said the {animal}, "and you will see it."|\n"Bring me a {gift} first," said the {animal}, "and I will show you the way."|\n"Go home to the {home}," said the {animal}, "and look under your own table."',
  ),
  list(
    '\n{name} did as the {animal} said, and there lay the {thing}.|\n{name} laughed at the {animal}, and never saw the {thing} again.|\nIt took three days, but {name} came home with the {thing}.',
  ),
  list(
    'From then on, the {trade} and the {animal} were friends.|They still tell of it at the {place}.|Slow cooling makes strong steel, as every {trade} knows.|And {name} was never so {temper} again.',
  ),
];

/** The same text every time, of at least `characters`. */
export function exampleText(characters = 600_000): string {
  const uniform = uniformStream([1, STREAM.example]);
  const pick = (items: string[]) => items[Math.floor(uniform() * items.length)];
  const capital = (word: string) => word[0].toUpperCase() + word.slice(1);
  let text = '';
  while (text.length < characters) {
    // prettier-ignore
    const cast: Record<string, string> = {
      name: pick(NAMES), trade: pick(TRADES), temper: pick(TEMPERS), home: pick(PLACES), time: pick(TIMES),
      animal: pick(ANIMALS), mood: pick(TEMPERS), place: pick(PLACES),
      thing: pick(THINGS), material: pick(MATERIALS), gift: pick(THINGS),
    };
    const tale = PLOT.map(pick)
      .join(' ')
      .replace(/\{(\w+)\}/g, (_, role: string) => cast[role]);
    text += `The ${capital(cast.trade)} and the ${capital(cast.animal)}\n\n${tale.replaceAll(' \n', '\n')}\n\n`;
  }
  return text;
}
