import type { LoadContext } from '../../context/load-context.ts';
import { cacheFolder } from '../../files/cache.ts';
import { CHART_ARCHIVE } from '../../files/detect-renderer.ts';
import { isInside } from '../../files/files.ts';
import { ProgramFailure } from '../../programs/run-program.ts';
import type { Sandbox } from '../sandbox.ts';
import { templateIn, type CopiedChart } from './chart-files.ts';

const TEMPLATE = /([\w.-]+\/(?:charts\/[\w.-]+\/)*templates\/[\w./-]*\w)(?::(\d+))?/;
const ASKS_CLUSTER = /\.Capabilities\b|\blookup\s/;

/** Whether Helm cannot parse a template, which neither values nor a dependency can cure. */
export function isSyntaxError(error: unknown): boolean {
  return error instanceof ProgramFailure && error.find(/^Error: parse error at \(/m) !== null;
}

/** Adds to a failure of Helm where it lies, and whether other values or a cluster might cure it. */
export function withChartDefect(error: unknown, sandbox: Sandbox, chart: CopiedChart, context: LoadContext): unknown {
  if (!(error instanceof ProgramFailure) || !error.defect) return error;
  const [, source, line = 1] = error.find(TEMPLATE) ?? [];
  const name = source === undefined ? undefined : templateIn(sandbox, chart, source);
  const path = name?.includes('/templates/') ? sandbox.paths.get(name) : undefined;
  const stopsItself = error.find(/execution error at/) !== null;
  const asksCluster =
    (stopsItself || error.find(/nil pointer|of untyped nil/)) && ASKS_CLUSTER.test(sandbox.textOf(name ?? '') ?? '');
  const isOwn = path !== undefined && !isInside(cacheFolder(), path) && !CHART_ARCHIVE.test(path);
  const isRefused = stopsItself || error.find(/values don't meet the specifications/) !== null;
  error.defect = {
    ...error.defect,
    origin: isOwn ? { file: context.show(path), line: Number(line) } : undefined,
    lacking: asksCluster || error.find(/chart requires kubeVersion/) ? 'cluster' : undefined,
    withValues: isSyntaxError(error) ? undefined : isRefused ? 'refused' : 'failed',
  };
  return error;
}
