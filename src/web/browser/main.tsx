import { render } from 'preact';
import type { PageData } from '../data/page-data.ts';
import { LivePage } from './live-page.tsx';
import { ReportView } from './report.tsx';

const data = JSON.parse(document.getElementById('data')!.textContent) as PageData;
render(
  'report' in data ? <ReportView report={data.report} /> : <LivePage context={data.live.context} />,
  document.getElementById('page')!,
);
