import { createHash } from 'node:crypto';
import type { TextSpan } from '../../kube/secrets/text-search.ts';
import { cached, distinct } from '../../model/collections.ts';
import type { JsonObject } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { queryEscaped } from '../../model/query-escape.ts';
import { pemLike, plainPem, renewalsOf, type Renewal } from './certificates.ts';
import { isChecksum } from './checksums.ts';
import { base64Of, TextCodec, type Token } from './compact-text.ts';
import {
  dataOf,
  isConfig,
  isData,
  isMetadata,
  textIn,
  type Field,
  type FieldValue,
  type Render,
  type VaryingField,
} from './fields.ts';
import { livePartsOf, type SearchBudget } from './live-parts.ts';
import type { PasswordHasher } from './password-hashes.ts';
import { randomPartsOf } from './random-parts.ts';

export interface Notice extends Field {
  readonly code: Exclude<Renewal, 'rotated'> | 'not-found' | 'too-large' | 'password-unknown';
}

/** One random text, however many fields have it. */
interface RandomValue {
  readonly kind: Token['kind'] | 'text';
  /** As in the first render. */
  readonly fresh: string;
  /** The field that it belongs to. The others quote it. */
  readonly owner: VaryingField;
  live?: string;
  value: string;
}

interface SplitField {
  readonly field: VaryingField;
  readonly compact: string;
  readonly parts: readonly (TextSpan & { readonly random: RandomValue })[];
}

/** A shorter value would match other text by chance. */
const SHORTEST_QUOTED = 6;
const SHORTEST_SHARED = 4;
const MOST_STEPS = 20_000_000;
const MOST_QUOTED_VALUES = 1000;
const MOST_GUESSED_PASSWORDS = 24;

/**
 * The encodings and hashes that charts apply to a value. Each is deterministic, so it can be redone for a kept value.
 */
const DERIVATIONS: readonly ((text: string) => string)[] = [
  (text) => text,
  base64Of,
  (text) => JSON.stringify(text).slice(1, -1),
  queryEscaped,
  ...['sha1', 'sha256', 'sha512'].map(
    (name) => (text: string) => createHash(name).update(text, 'latin1').digest('hex'),
  ),
];

/** Decides, for each random part of a render other than a checksum, whether the live value is kept. */
export class GeneratedValues {
  /** More renders could show that a part is longer than it seems, or that what is around it has really changed. */
  needsMoreRenders = false;
  readonly notices: Notice[] = [];
  readonly #render: Render;
  readonly #codec = new TextCodec();
  readonly #budget: SearchBudget = { steps: MOST_STEPS };
  readonly #randoms = new Map<string | TextSpan, RandomValue>();
  readonly #fields: SplitField[] = [];
  readonly #keptWhole: FieldValue[] = [];
  readonly #unmatched: { field: VaryingField; random: RandomValue }[] = [];
  readonly #rotated: readonly string[];
  /** Maps a value of the first render to the kept value that replaces it. */
  readonly #replacements = new Map<string, string>();

  constructor(
    render: Render,
    varying: readonly VaryingField[],
    liveOf: (object: KubeObject) => JsonObject | undefined,
    rotated: readonly string[],
  ) {
    this.#render = render;
    this.#rotated = rotated;
    // A value belongs to a Secret before any other object, and to the shortest text that has it.
    const rank = (field: VaryingField): number => (!isData(field) ? 2 : field.object.type === 'Secret' ? 0 : 1);
    const ordered = varying.toSorted(
      (a, b) =>
        rank(a) - rank(b) ||
        a.renders[0].length - b.renders[0].length ||
        Number(this.#isRotated(b)) - Number(this.#isRotated(a)),
    );
    for (const field of ordered) this.#split(field, textIn(liveOf(field.object), field));
  }

  get hasLiveHash(): boolean {
    return this.#ofKind('bcrypt').some(({ live }) => live);
  }

  /** Whether a random value other than a hash, a checksum or an annotation is applied as it was rendered. */
  get hasNewValue(): boolean {
    const randoms = [...this.#randoms.values()].filter(({ owner }) => !isMetadata(owner) && !isChecksum(owner));
    return randoms.some(({ kind, fresh, value }) => kind !== 'bcrypt' && value === fresh);
  }

  /** Decides what is kept. `passwordsOf` gives what a field's hashes were made of, in order, as far as that is known. */
  async settle(now: number, hasher: PasswordHasher, passwordsOf: (field: Field) => string[]): Promise<FieldValue[]> {
    this.#settleTexts();
    this.#settleCertificates(now);
    const hashes = this.#ofKind('bcrypt');
    for (const random of hashes) {
      const index = hashes.filter(({ owner }) => owner === random.owner).indexOf(random);
      await this.#settleHash(random, hasher, passwordsOf(random.owner)[index]);
    }
    for (const { field, random } of this.#unmatched) {
      if (random.kind !== 'pem' && random.value === random.fresh) this.#notify(field, 'not-found');
    }
    return [...this.#keptWhole, ...this.#fields.map((split) => this.#valueOf(split))];
  }

  /** Puts the kept values into other Latin-1 text of the first render, such as its notes. */
  substitute(text: string): string {
    const longestFirst = [...this.#replacements].sort(([a], [b]) => b.length - a.length);
    return longestFirst.reduce((result, [fresh, value]) => result.replaceAll(fresh, () => value), text);
  }

  #split(field: VaryingField, live: string | undefined): void {
    const texts = this.#codec.compactAll(field.renders, live ?? '');
    const [compact, ...others] = texts.renders as [string, ...string[]];
    const isWhole = isChecksum(field);
    const spans = isWhole ? [{ start: 0, end: compact.length }] : randomPartsOf([compact, ...others]);
    // A random annotation or label is there to restart pods, unless it quotes another value.
    const isKept = live !== undefined && !isWhole && !isMetadata(field);
    const found = isKept ? livePartsOf(compact, spans, texts.live, this.#budget) : [];
    if (!found) {
      if (this.#isRotated(field)) return;
      this.#keptWhole.push({ ...field, value: live! });
      return this.#notify(field, 'too-large');
    }
    const parts = spans.map((span, index) => {
      const text = compact.slice(span.start, span.end);
      const kind = this.#codec.tokenOf(text)?.kind ?? (isClockReading(compact, span) ? 'time' : 'text');
      const plain = (part: string): string => (kind === 'pem' ? plainPem : String)(this.#codec.expand(part));
      const fresh = plain(text);
      const key = fresh.length < SHORTEST_SHARED ? span : fresh;
      const random = cached(this.#randoms, key, (): RandomValue => ({ kind, fresh, owner: field, value: fresh }));
      const livePart = found[index];
      if (livePart) random.live ??= plain(livePart.text);
      else if (isKept && live && kind !== 'time') this.#unmatched.push({ field, random });
      if (isKept && !this.#codec.tokenOf(text) && live && (kind === 'time' || !livePart?.isConfirmed)) {
        this.needsMoreRenders = true;
      }
      return { ...span, random };
    });
    this.#fields.push({ field, compact, parts });
  }

  #settleTexts(): void {
    const names = this.#render.map(({ name }) => name).join(' ');
    const derived = new Map<string, string>();
    for (const random of [...this.#ofKind('text'), ...this.#ofKind('uuid')].sort(bySourceFirst)) {
      const { fresh, live, owner } = random;
      // An object with a random name is new in each render, so references to it must take the new name.
      const isInName = fresh.length >= SHORTEST_SHARED && names.includes(fresh);
      const own = isInName || this.#isRotated(owner) ? fresh : (live ?? fresh);
      random.value = derived.get(fresh) ?? own;
      if (derived.has(fresh) || fresh.length < SHORTEST_QUOTED) continue;
      for (const derive of DERIVATIONS) derived.set(derive(fresh), derive(random.value));
      if (random.value === fresh || this.#replacements.size >= 2 * MOST_QUOTED_VALUES) continue;
      this.#replacements.set(fresh, random.value).set(base64Of(fresh), base64Of(random.value));
    }
  }

  #settleCertificates(now: number): void {
    const randoms = this.#ofKind('pem');
    if (randoms.length === 0) return;
    const pems = randoms.map(({ fresh, live, owner }) => ({ fresh, live, isRotated: this.#isRotated(owner) }));
    const texts = this.#render.filter(isConfig).flatMap((object) => [...dataOf(object).values()]);
    const fixed = texts
      .flatMap((text) => this.#codec.tokensIn(this.#codec.compact(text)))
      .flatMap(({ kind, text }) => (kind === 'pem' ? plainPem(text) : []))
      .filter((pem) => !this.#randoms.has(pem));
    const renewals = renewalsOf(pems, distinct(fixed), now);
    for (const [index, random] of randoms.entries()) {
      const reason = renewals.get(pems[index]!);
      if (!reason) this.#replacements.set(random.fresh, (random.value = random.live!));
      else if (random.live && reason !== 'rotated') this.#notify(random.owner, reason);
    }
  }

  /** A hash stays if it is of the password that is to be applied, which may itself be a kept value. */
  async #settleHash(random: RandomValue, hasher: PasswordHasher, known: string | undefined): Promise<void> {
    const { fresh, owner } = random;
    const live = this.#isRotated(owner) ? undefined : random.live;
    if (!live && this.#replacements.size === 0) return;
    if (live && known !== undefined && (await hasher.isHashOf(live, known))) return void (random.value = live);
    const candidates = live ? [...(known === undefined ? [] : [known]), ...this.#guesses(owner)] : this.#keptTexts();
    for (const rendered of distinct(candidates).slice(0, MOST_GUESSED_PASSWORDS)) {
      if (!(await hasher.isHashOf(fresh, rendered))) continue;
      const password = this.substitute(rendered);
      const isSame = live && (await hasher.isHashOf(live, password));
      random.value = isSame ? live : ((await hasher.hashLike(fresh, password)) ?? fresh);
      return;
    }
    if (!live) return;
    random.value = live;
    this.#notify(owner, 'password-unknown');
  }

  #keptTexts(): string[] {
    return this.#ofKind('text').flatMap(({ fresh, value }) => (fresh === value ? [] : fresh));
  }

  /** Texts that a hash may be of, the likeliest first. */
  #guesses({ object }: Field): string[] {
    const entries = (objects: Render): [string, string][] => objects.flatMap((each) => [...dataOf(each)]);
    const all = entries([object, ...this.#render.filter(({ type }) => type === 'Secret')]);
    const named = all.filter(([key]) => /pass|pwd/i.test(key));
    const randoms = [...this.#ofKind('text'), ...this.#ofKind('uuid')].map(({ fresh }) => fresh);
    const texts = [...named.map(([, text]) => text), ...randoms, ...all.map(([, text]) => text)];
    return texts.filter((text) => /^.{1,72}$/.test(text) && !text.includes('$2a$'));
  }

  #valueOf({ field, compact, parts }: SplitField): FieldValue {
    let [text, copied] = ['', 0];
    for (const { start, end, random } of parts) {
      const own = compact.slice(start, end);
      const value = random.kind === 'pem' ? pemLike(this.#codec.expand(own), random.value) : random.value;
      text += compact.slice(copied, start) + (random.value === random.fresh ? own : value);
      copied = end;
    }
    return { ...field, value: this.#codec.expand(text + compact.slice(copied)) };
  }

  #ofKind(kind: RandomValue['kind']): RandomValue[] {
    return [...this.#randoms.values()].filter((random) => random.kind === kind);
  }

  #isRotated({ object }: Field): boolean {
    return this.#rotated.includes(object.name) && isConfig(object);
  }

  #notify({ object, path }: Field, code: Notice['code']): void {
    this.notices.push({ object, path, code });
  }
}

/** What is derived from a value is no shorter than the value, unless it is a digest. */
function bySourceFirst(a: RandomValue, b: RandomValue): number {
  const isDigest = ({ fresh }: RandomValue): number => Number(/^[0-9a-f]{40,}$/.test(fresh));
  return isDigest(a) - isDigest(b) || a.fresh.length - b.fresh.length;
}

/** A number whose first digits are the same in each render is the time, as in 20270101120059. */
function isClockReading(compact: string, { start, end }: TextSpan): boolean {
  const before = compact.slice(Math.max(start - 8, 0), start);
  return /^\d+$/.test(compact.slice(start, end)) && (end - start <= 3 ? /\d{3}$/ : /\d{8}$/).test(before);
}
