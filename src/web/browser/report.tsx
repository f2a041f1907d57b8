import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useLayoutEffect } from 'preact/hooks';
import type { Card, PhaseView, Report } from '../data/page-data.ts';
import { RootCauseBanner } from './common/finding.tsx';
import { useKeys } from './common/keyboard.ts';
import { hrefOf, navigate, useRoute, type Route } from './common/route.ts';
import { useStored } from './common/stored.ts';
import { Badge, capitalised, Icon } from './common/widgets.tsx';
import { FindingsTab } from './findings.tsx';
import { OrderTab } from './order/order.tsx';
import { SearchBox } from './search.tsx';
import { TimelineTab } from './timeline.tsx';

/** Fills in the route's defaults. A report opens on its gravest new fault. A change of order comes before old faults. */
function resolved(route: Route, { findings, pictures }: Report): Route {
  const first =
    findings.find(({ isFault, change }) => isFault && change !== 'unchanged') ??
    findings.find(({ change }) => change === 'reordered') ??
    findings.find(({ isFault }) => isFault) ??
    findings.find(({ change }) => change === 'fixed');
  const isBare = !route.view && !route.object && !route.phase;
  const finding = route.finding ?? (isBare && first ? String(findings.indexOf(first) + 1) : undefined);
  const asked = pictures.find(({ id }) => id === route.phase);
  const card = cardNamed(route.object, asked ? [asked, ...pictures] : pictures);
  const holding = card && pictures.find(({ cards }) => cards.includes(card));
  const troubled = findings.find(({ rootCause }) => rootCause)?.picture;
  const phase = findings[Number(finding) - 1]?.picture ?? (asked ?? holding)?.id ?? troubled ?? pictures[0]?.id;
  return { ...route, view: route.view ?? 'order', finding, phase, object: card?.id ?? route.object };
}

/** A link may leave out the cluster. It then means the object of the default cluster, or else the first of that name. */
function cardNamed(object: string | undefined, pictures: readonly PhaseView[]): Card | undefined {
  const cards = object === undefined ? [] : pictures.flatMap((picture) => picture.cards);
  return cards.find(({ id }) => id === object) ?? cards.find(({ id, cluster }) => id === `${object}@${cluster}`);
}

export function PageHeader({ children }: { children?: ComponentChildren }): VNode {
  // The page follows the system until it is told otherwise.
  const [theme, setTheme] = useStored('theme', '');
  const isDark = (): boolean => (theme ? theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches);
  const switchTheme = (): void => setTheme(isDark() ? 'light' : 'dark');
  useLayoutEffect(() => void (document.documentElement.style.colorScheme = theme), [theme]);
  useKeys({ t: switchTheme });
  return (
    <header class="masthead">
      <span class="brand">
        <Icon shape="tide" />
        Tideway
      </span>
      {children}
      <button
        class="quiet square"
        aria-label="Switch between light and dark"
        title="Light or dark (t)"
        onClick={switchTheme}
      >
        <Icon shape="theme" />
      </button>
    </header>
  );
}

export function ReportView({ report, children }: { report: Report; children?: ComponentChildren }): VNode {
  const { title, source, verdict, findings, pictures, timelines } = report;
  const route = resolved(useRoute(), report);
  const views = ['order', 'findings', ...(timelines.length > 0 ? ['timeline'] : [])];
  const view = views.includes(route.view!) ? route.view : 'order';
  const stuck = findings.find(({ rootCause }) => rootCause);
  const count = findings.filter(({ change }) => change !== 'fixed' && change !== 'reordered').length;
  useKeys(Object.fromEntries(views.map((name, index) => [index + 1, () => navigate({ ...route, view: name })])));
  useEffect(() => void (document.title = `${verdict.word}: ${title} · Tideway`), [title, verdict.word]);
  return (
    <div class="report">
      <PageHeader>
        <h1>
          <span class="aside">{source}</span> {title}
        </h1>
        <SearchBox pictures={pictures} route={route} />
      </PageHeader>
      {children}
      <div class="summary">
        <nav class="tabs" aria-label="Views">
          {views.map((name) => (
            <a href={hrefOf({ ...route, view: name })} aria-current={name === view ? 'page' : undefined}>
              {capitalised(name)}
              {name === 'findings' && count > 0 && <span class="count">{count}</span>}
            </a>
          ))}
        </nav>
        <p class="verdict" role="status">
          <Badge tone={verdict.tone}>{verdict.word}</Badge>
          <span title={verdict.sentence}>{verdict.sentence}</span>
        </p>
      </div>
      {stuck && <RootCauseBanner finding={stuck} />}
      {view === 'order' && pictures.length > 0 && <OrderTab key={route.phase} report={report} route={route} />}
      {(view === 'findings' || pictures.length === 0) && <FindingsTab report={report} route={route} />}
      {view === 'timeline' && <TimelineTab report={report} route={route} />}
    </div>
  );
}
