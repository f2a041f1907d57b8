import { dirname, join } from 'node:path';
import semver from 'semver';
import { listAt, textAt, toJsonText } from '../../../model/json.ts';
import { attempt } from '../../../model/problem.ts';
import type { LoadContext } from '../../context/load-context.ts';
import { leadsOut, type Folder } from '../../files/confine.ts';
import { CHART_FILE } from '../../files/detect-renderer.ts';
import { describeRemote, type RemoteChart } from '../../remote/remote.ts';
import { semverRange } from '../../remote/tags.ts';
import { Omissions } from '../../result/omissions.ts';
import { LoadMessages, type UnreadSource } from '../../result/result.ts';
import { readValue } from '../../yaml/documents.ts';
import type { Sandbox } from '../sandbox.ts';

const MARKER = 'templates/tideway-omitted.yaml';
const MARKER_OUTPUT = /^# Source: .*\/templates\/tideway-omitted\.yaml\r?\nomitted: (\d+)/;

/** What a check renders in place of the dependencies of one release that have not been fetched. */
export class MissingDependencies {
  readonly omissions: Omissions;
  readonly messages = new LoadMessages();
  readonly #context: LoadContext;

  constructor(context: LoadContext) {
    this.#context = context;
    this.omissions = new Omissions(context.options);
  }

  /** Finds a chart of the same repository with the dependency's name and version, as repositories of charts have. */
  siblingFor(dependency: RemoteChart, chart: Folder): Folder | undefined {
    const { name, version } = dependency;
    const path = [join(dirname(chart.path), name), join(chart.repository, 'charts', name)].find((folder) => {
      const file = join(folder, CHART_FILE);
      if (folder === chart.path || leadsOut(chart.repository, file) || this.#context.boundary.isOutside(file))
        return false;
      const sibling = readValue(file);
      // A chart that wraps another often takes its name.
      const isWrapper = listAt(sibling, 'dependencies').some((entry) => textAt(entry, 'name') === name);
      const fits = semver.satisfies(textAt(sibling, 'version') ?? '', semverRange(version));
      return textAt(sibling, 'name') === name && fits && !isWrapper;
    });
    if (!path) return undefined;
    this.messages.assumed.push({
      code: 'sibling-chart',
      message: `${this.#context.show(path)} is taken to be the ${describeRemote(dependency)}, which has not been fetched.`,
      origin: { file: this.#context.show(join(chart.path, CHART_FILE)), line: 1 },
    });
    return { ...chart, path };
  }

  /** Adds an empty chart. It renders a marker, so that Helm itself says whether conditions and tags switch it off. */
  addPlaceholder(sandbox: Sandbox, at: string, { name, version }: RemoteChart, cause: UnreadSource): void {
    const lowest = semver.valid(version) ?? attempt(() => semver.minVersion(semverRange(version))?.version) ?? '0.0.0';
    sandbox.write(`${at}/${CHART_FILE}`, toJsonText({ apiVersion: 'v2', name, version: lowest }));
    sandbox.write(`${at}/${MARKER}`, `omitted: ${this.omissions.causes.push(cause) - 1}\n`);
  }

  /** Takes the markers out of the rendered documents, and forgets the dependencies that are switched off. */
  withoutMarkers(documents: readonly string[]): string[] {
    const enabled = new Set(documents.map((text) => Number(MARKER_OUTPUT.exec(text)?.[1])));
    const all = this.omissions.causes.splice(0);
    this.omissions.causes.push(...all.filter((_, index) => enabled.has(index)));
    return all.length === 0 ? [...documents] : documents.filter((text) => !MARKER_OUTPUT.test(text));
  }
}
