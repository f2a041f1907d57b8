import type { ComponentChildren, VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import type { Report } from '../data/page-data.ts';
import { RootCauseBanner } from './common/finding.tsx';
import { useKeys } from './common/keyboard.ts';
import { hrefOf, navigate, useRoute, type Route } from './common/route.ts';
import { Badge, capitalised, Icon } from './common/widgets.tsx';
import { FindingsTab } from './findings.tsx';
import { OrderTab } from './order/order.tsx';
import { SearchBox } from './search.tsx';
import { TimelineTab } from './timeline.tsx';

/** Fills in the route's defaults. A report opens on its most severe fault. */
function resolved(route: Route, { findings, pictures }: Report): Route {
  const gravest = findings.findIndex(({ isFault, picture }) => isFault && picture);
  const finding =
    route.view || route.object || route.phase || gravest < 0 ? route.finding : (route.finding ?? String(gravest + 1));
  const asked = pictures.find(({ id }) => id === route.phase);
  const holding = route.object ? pictures.find(({ cards }) => cards.some(({ id }) => id === route.object)) : undefined;
  const troubled = findings.find(({ rootCause }) => rootCause)?.picture;
  const phase = findings[Number(finding) - 1]?.picture ?? (asked ?? holding)?.id ?? troubled ?? pictures[0]?.id;
  return { ...route, view: route.view ?? 'order', finding, phase };
}

export function PageHeader({ children }: { children?: ComponentChildren }): VNode {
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
              {name === 'findings' && findings.length > 0 && <span class="count">{findings.length}</span>}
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

/** The page follows the system until it is told otherwise. */
function switchTheme(): void {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  style.colorScheme = isDark ? 'light' : 'dark';
}
