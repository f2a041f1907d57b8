/** Values in the syntax of Helm's flags of these names. Helm applies them in this order, after the values files. */
const SET_OPTIONS = ['setJson', 'set', 'setString', 'setFile', 'setLiteral'] as const;

export interface PostRenderer {
  /** A program, or the name of a Helm 4 plugin. */
  readonly command: string;
  readonly args: readonly string[];
}

/** What the user says of the charts among the paths, as they would to Helm. `-` for a file is standard input. */
export interface ChartOptions {
  readonly values?: readonly string[];
  readonly setJson?: readonly string[];
  readonly set?: readonly string[];
  readonly setString?: readonly string[];
  readonly setFile?: readonly { readonly key: string; readonly path: string }[];
  readonly setLiteral?: readonly string[];
  /** The texts that the caller took from Secrets for these values. */
  readonly secretValues?: readonly string[];
  readonly skipCrds?: boolean;
  readonly postRenderer?: string;
  readonly postRendererArgs?: readonly string[];
  /** For a helmfile: its environment, and the selectors of which a release must match one. */
  readonly environment?: string;
  readonly selector?: readonly string[];
}

/** Picks these options out of a command's flags. */
export function chartOptionsOf(flags: ChartOptions): ChartOptions {
  const { values, setJson, set, setString, setFile, setLiteral, skipCrds, postRenderer, postRendererArgs } = flags;
  return {
    environment: flags.environment,
    selector: flags.selector,
    values,
    setJson,
    set,
    setString,
    setFile,
    setLiteral,
    skipCrds,
    postRenderer,
    postRendererArgs,
  };
}

export function givesValues(options: ChartOptions): boolean {
  return (['values', ...SET_OPTIONS] as const).some((name) => options[name]?.length);
}

/** The files that the values are read from. */
export function valuesFilesOf({ values = [], setFile = [] }: ChartOptions): string[] {
  return [...values, ...setFile.map(({ path }) => path)];
}
