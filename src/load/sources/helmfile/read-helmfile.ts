// Reads a helmfile and those that it includes, and gives an object for each release.
import { dirname } from 'node:path';
import { problemAt } from '../../../model/problem.ts';
import { didYouMean } from '../../../model/spelling.ts';
import type { LoadContext } from '../../context/load-context.ts';
import type { Folder } from '../../files/confine.ts';
import { displayPath, folderAt } from '../../files/files.ts';
import { originalOf } from '../../git/base-revision.ts';
import { awaitReads, type Content } from '../../result/result.ts';
import { HelmfileFault, invalid, located } from './fault.ts';
import { releasesInOrder, type Tree } from './file-order.ts';
import { stateFilesAt } from './find-helmfiles.ts';
import { localChartOf } from './locate-chart.ts';
import { noteOtherFields } from './other-fields.ts';
import { AT, type NestedEntry } from './parse-state.ts';
import {
  DEFAULT_ENVIRONMENT,
  emptyEnvironment,
  readState,
  readValues,
  type Environment,
  type State,
} from './read-state.ts';
import { releaseGraphOf } from './release-graph.ts';
import { ownersOf, type DeclaredRelease } from './release-owners.ts';
import { resolveRelease } from './resolve-release.ts';
import { HelmDefaults, Nested, Release, Repository } from './schema.ts';
import { contradict, isSelected, meetsCondition, selectorError } from './selectors.ts';
import { StateFiles } from './state-files.ts';

const DEEPEST_NESTING = 16;
const MOST_FILES = 2000;

/** How a file is included. */
interface Inclusion {
  readonly environment: Environment;
  /** Absent if the selectors rule out the whole file. */
  readonly selectors: readonly string[] | undefined;
  readonly depth: number;
  /** It is given values, so it is read even if it declares no environments. */
  readonly hasValues?: boolean;
}

export function readHelmfile(helmfile: Folder, isNamed: boolean, context: LoadContext): Promise<Content> {
  return new HelmfileReader(helmfile, isNamed, context).read();
}

class HelmfileReader {
  readonly #path: string;
  readonly #isNamed: boolean;
  readonly #context: LoadContext;
  readonly #files: StateFiles;
  readonly #environments = new Set<string>();
  readonly #uninstalls: { name: string; namespace: string }[] = [];
  #filesRead = 0;
  #hasMatch = false;

  constructor({ path, repository }: Folder, isNamed: boolean, context: LoadContext) {
    this.#path = path;
    this.#isNamed = isNamed;
    this.#context = context;
    this.#files = new StateFiles(repository, context);
  }

  async read(): Promise<Content> {
    const { messages, used } = this.#files;
    const { selector: selectors = [], lenient, live } = this.#context.options;
    const name = this.#context.options.environment || process.env.HELMFILE_ENVIRONMENT || DEFAULT_ENVIRONMENT;
    const file = this.#context.show(this.#path);
    const error = selectorError(selectors);
    if (error) messages.problems.push({ message: error });
    const trees = error
      ? []
      : await this.#readPath(this.#path, { environment: emptyEnvironment(name), selectors, depth: 0 });
    if (selectors.length > 0) live?.onSelection?.(this.#uninstalls);
    const releases = releasesInOrder(trees, folderAt(this.#path));
    const manifests = await this.#reporting(() => ownersOf(releases.filter(({ skipped }) => !lenient || !skipped)));
    const environments = [...this.#environments];
    const others = environments.filter((other) => other !== name);
    const origin = { file, line: 1 };
    const isEmpty = releases.every(({ skipped }) => skipped) && messages.problems.length + messages.unread.length === 0;
    const why = isEmpty && this.#whyEmpty(name, others, trees.length > 0);
    if (why) this.#report(new HelmfileFault('source-missing', why, origin));
    if (lenient && others.length > 0 && !this.#context.options.environment) {
      const message = `${file} was read for the environment ${name}. It also has ${others.join(', ')}: give --environment.`;
      messages.assumed.push({ code: 'default-environment', message, origin });
    }
    return { manifests: manifests ?? [], files: [this.#path, ...used], messages, environments };
  }

  /** Returns nothing where a helmfile may have no release to install. */
  #whyEmpty(environment: string, others: readonly string[], hasFiles: boolean): string | undefined {
    const { selector = [], lenient } = this.#context.options;
    const hint = didYouMean(environment, others) || (others.length > 0 ? `; it has ${others.join(', ')}` : '');
    if (!hasFiles && environment !== DEFAULT_ENVIRONMENT) return `it has no environment ${environment}${hint}`;
    if (selector.length > 0) return this.#hasMatch ? undefined : `no release matches ${selector.join(' or ')}`;
    return lenient && this.#isNamed ? `it installs no release in the environment ${environment}${hint}` : undefined;
  }

  /** A check goes on without the file that has the fault. */
  async #reporting<T>(work: () => T | Promise<T>): Promise<T | undefined> {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof HelmfileFault)) throw error;
      return void this.#report(error);
    }
  }

  #report({ code, message, origin, defect }: HelmfileFault): void {
    const { options, copy, base } = this.#context;
    const { messages, used } = this.#files;
    if (!options.lenient || (this.#isNamed && code !== 'unsupported-source')) {
      messages.problems.push(problemAt(origin, message));
      return;
    }
    const entryPoint = { kind: 'Helmfile', path: displayPath(originalOf(this.#path, copy), base) } as const;
    messages.unread.push({
      code,
      message: `A helmfile was not read: ${message}.`,
      origin,
      defect,
      entryPoint,
      files: [...used],
    });
  }

  async #readPath(path: string, inclusion: Inclusion): Promise<Tree[]> {
    const origin = { file: this.#context.show(path), line: 1 };
    const read = async (file: string): Promise<Tree | undefined> => {
      if (inclusion.depth > DEEPEST_NESTING || ++this.#filesRead > MOST_FILES)
        throw invalid(
          origin,
          `helmfiles include each other in a cycle, more than ${DEEPEST_NESTING} deep or more than ${MOST_FILES} times`,
        );
      this.#files.find(dirname(file), file, origin);
      return this.#readFile(file, inclusion);
    };
    const trees = await Promise.all(
      stateFilesAt(path).map((file) => this.#reporting(() => located(origin, () => read(file)))),
    );
    return trees.filter((tree) => tree !== undefined);
  }

  async #readFile(path: string, inclusion: Inclusion): Promise<Tree | undefined> {
    const state = await readState(path, inclusion.environment, this.#files);
    const { environments = {}, helmfiles = [] } = state.fields;
    const [names, { name }] = [Object.keys(environments), state.environment];
    for (const each of names) this.#environments.add(each);
    // helmfile passes over a file that lacks the environment.
    if (name !== DEFAULT_ENVIRONMENT && !names.includes(name) && (names.length > 0 || !inclusion.hasValues))
      return undefined;
    const [releases = [], ...nested] = await Promise.all([
      this.#reporting(() => this.#releasesOf(state, inclusion)),
      ...helmfiles.map((entry) => this.#reporting(() => this.#readNested(entry, state, inclusion))),
    ]);
    return { state, releases, nested: nested.flatMap((trees) => trees ?? []) };
  }

  async #readNested(entry: NestedEntry, { path, fields, environment }: State, parent: Inclusion): Promise<Tree[][]> {
    const [folder, files, empty] = [dirname(path), this.#files, emptyEnvironment(environment.name)];
    noteOtherFields(entry, Nested, `The entry ${entry.path}`, files);
    const error = selectorError(entry.selectors ?? []);
    if (error) throw invalid(entry[AT]('selectors'), error);
    const inherits = !entry.selectors || entry.selectorsInherited;
    const isRuledOut =
      !parent.selectors || (!inherits && contradict(this.#context.options.selector ?? [], entry.selectors!));
    const inclusion = {
      environment: { ...empty, overrides: await readValues(entry, folder, empty, files) },
      selectors: isRuledOut ? undefined : inherits ? parent.selectors : entry.selectors,
      depth: parent.depth + 1,
      hasValues: Boolean(entry.values?.length),
    };
    const paths = files.find(folder, entry.path, entry[AT](), fields.missingFileHandler);
    return Promise.all(paths.map((each) => this.#readPath(each, inclusion)));
  }

  async #releasesOf(state: State, { selectors }: Inclusion): Promise<Tree['releases']> {
    const files = this.#files;
    const { releases = [], helmDefaults, repositories = [] } = state.fields;
    const all = await awaitReads(releases.map((release) => resolveRelease(release, state, files)));
    // The chart of a release that is left out is not an entry point of its own.
    for (const release of all) for (const file of localChartOf(release, state)?.markers ?? []) files.used.add(file);
    const declared = all.flatMap((release) => {
      const skipped = whySkipped(release, state, selectors);
      return skipped || release.installed !== false ? ({ release, skipped, state, files } as const) : [];
    });
    this.#hasMatch ||= selectors !== undefined && all.some((release) => isSelected(release, selectors));
    const wanted = new Set(declared.flatMap(({ release, skipped }) => (skipped ? [] : release)));
    for (const release of wanted) noteOtherFields(release, Release, `Release ${release.name}`, files);
    if (wanted.size > 0) {
      if (helmDefaults) noteOtherFields(helmDefaults, HelmDefaults, 'helmDefaults', files);
      for (const entry of repositories) noteOtherFields(entry, Repository, `The repository ${entry.name}`, files);
    }
    const nodes = releaseGraphOf(all, wanted);
    const leaving = all.filter((release) => !declared.some((one) => one.release === release));
    for (const { name, namespace } of leaving)
      this.#uninstalls.push({ name, namespace: namespace || this.#context.options.namespace });
    const isNoted = leaving.length > 0 && this.#context.options.lenient;
    const uninstalls = isNoted ? leaving.map(({ namespace = '', name }) => `${namespace}/${name}`) : undefined;
    return declared.map((one) => ({ ...one, uninstalls, ...(nodes.get(one.release) ?? { group: 0, needs: [] }) }));
  }
}

function whySkipped(
  release: DeclaredRelease['release'],
  state: State,
  selectors: Inclusion['selectors'],
): DeclaredRelease['skipped'] {
  if (!selectors || !isSelected(release, selectors)) return 'selector';
  return meetsCondition(release, state) ? undefined : 'condition';
}
