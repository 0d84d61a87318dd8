/** Writes any text so that LaTeX and Markdown show it as it is, on one line. */

const oneLine = (text: string) => text.replace(/[\s\p{Cc}\p{Cs}]+/gu, ' ').trim();

/** From a list of characters, each followed by what stands for it. */
const pairs = (list: string, wrap = (code: string) => code) =>
  list
    .trim()
    .split(/\s+/)
    .map((pair): [string, string] => [pair[0], wrap(pair.slice(1))]);

/** Only commands of LaTeX itself, which work in its default font encoding. */
const LATEX = new Map([
  ...pairs(String.raw`
    #\# $\$ %\% &\& _\_ {\{ }\} \\textbackslash{} ~\textasciitilde{} ^\textasciicircum{}
    <\textless{} >\textgreater{} |\textbar{} "\texttt{\char34} [{[} ]{]} *{*}
    –{--} —{---} …\ldots{} ‘\textquoteleft{} ’\textquoteright{} “\textquotedblleft{} ”\textquotedblright{}
    ß\ss{} æ\ae{} Æ\AE{} œ\oe{} Œ\OE{} ø\o{} Ø\O{} ł\l{} Ł\L{} ı\i{} §\S{} †\dag{} ‡\ddag{} £\pounds{}
    ΑA ΒB ΕE ΖZ ΗH ΙI ΚK ΜM ΝN ΟO ΡP ΤT ΧX`),
  ['`', '\\`{}'],
  ...pairs(
    String.raw`
    α\alpha β\beta γ\gamma δ\delta ε\varepsilon ϵ\epsilon ζ\zeta η\eta θ\theta ι\iota κ\kappa λ\lambda μ\mu µ\mu
    ν\nu ξ\xi οo π\pi ρ\rho σ\sigma ς\varsigma τ\tau υ\upsilon φ\varphi ϕ\phi χ\chi ψ\psi ω\omega
    Γ\Gamma Δ\Delta Θ\Theta Λ\Lambda Ξ\Xi Π\Pi Σ\Sigma Υ\Upsilon Φ\Phi Ψ\Psi Ω\Omega
    ±\pm −- ×\times ÷\div ·\cdot •\bullet ≈\approx ≠\neq ≤\leq ≥\geq ∝\propto ∞\infty √\surd °^\circ
    →\rightarrow ←\leftarrow ↑\uparrow ↓\downarrow
    ⁰^0 ¹^1 ²^2 ³^3 ⁴^4 ⁵^5 ⁶^6 ⁷^7 ⁸^8 ⁹^9 ⁻^- ₀_0 ₁_1 ₂_2 ₃_3 ₄_4 ₅_5 ₆_6 ₇_7 ₈_8 ₉_9`,
    (code) => `$${code}$`,
  ),
]);

/** By their combining marks. */
const ACCENTS = new Map(
  pairs(
    '\u0300` \u0301\' \u0302^ \u0303~ \u0304= \u0306u \u0307. \u0308" \u030ar \u030bH \u030cv \u0323d \u0327c',
  ),
);

function latexCharacter(character: string): string {
  const known = LATEX.get(character) ?? (character < '\x7f' ? character : undefined);
  if (known !== undefined) return known;
  const [letter, mark, ...more] = character.normalize('NFD');
  const accent = /[a-z]/i.test(letter) && more.length === 0 && ACCENTS.get(mark);
  if (accent) return `\\${accent}{${letter}}`;
  // pdflatex stops at a character that it has no glyph for, so it gets the code point. XeTeX and LuaTeX get the character.
  const code = (character.codePointAt(0) as number).toString(16).toUpperCase().padStart(4, '0');
  return `{\\ifdefined\\Umathcode{}${character}\\else[U+${code}]\\fi}`;
}

export function latexText(text: string): string {
  const signed = oneLine(text)
    .normalize()
    .replace(/(?<=^|[ ([])-(?=\d)/g, '−');
  // Two hyphens or apostrophes in a row would become one dash or quotation mark.
  return signed.replace(/[^]/gu, (character, at: number) =>
    "-'".includes(character) && signed[at + 1] === character ? `${character}{}` : latexCharacter(character),
  );
}

/** An underscore inside a word means nothing, so `weight_decay` stays as it is. */
export const markdownText = (text: string): string =>
  oneLine(text).replace(/[\\`*[\]<>|~&$]|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])/gu, '\\$&');
