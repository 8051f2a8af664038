package web

import (
	"fmt"
	"strconv"
	"time"

	"github.com/countersign-bot/countersign/review/feed"
)

const (
	// plotShare is the percentage of a chart's height that its bars may take; the dates stand below.
	plotShare  = 86.0
	rulesShown = 15
)

// chart is a column chart in percentages, so that it fits any width while its text keeps its size.
type chart struct {
	Label string
	Bars  []bar
	Ticks []tick
	Dates []tick
}

type bar struct{ X, Y, Width, Height, Title string }

type tick struct{ At, Label, Anchor string }

func percent(share float64) string { return strconv.FormatFloat(share, 'f', 2, 64) + "%" }

// newChart draws one column a day. Its scale ends at twice the first of steps that makes room for every value.
func newChart(label string, days []feed.DayInsight, value func(feed.DayInsight) (int64, bool), steps []int64, word func(int64) string) chart {
	c := chart{Label: label}
	var highest int64
	for _, d := range days {
		n, _ := value(d)
		highest = max(highest, n)
	}
	step := (highest + 1) / 2
	for _, candidate := range steps {
		if 2*candidate >= highest {
			step = candidate
			break
		}
	}
	for i := range int64(3) {
		c.Ticks = append(c.Ticks, tick{At: percent(plotShare * (1 - float64(i)/2)), Label: word(i * step)})
	}
	slot := 100 / float64(len(days))
	for i, d := range days {
		date := d.Day.Format("2 Jan")
		if n, ok := value(d); ok {
			height := max(plotShare*float64(n)/float64(2*step), 1)
			c.Bars = append(c.Bars, bar{percent(slot * (float64(i) + 0.15)), percent(plotShare - height), percent(slot * 0.7), percent(height), date + ": " + word(n)})
		}
		switch i {
		case 0:
			c.Dates = append(c.Dates, tick{"0%", date, "start"})
		case len(days) / 2:
			c.Dates = append(c.Dates, tick{percent(slot * (float64(i) + 0.5)), date, "middle"})
		case len(days) - 1:
			c.Dates = append(c.Dates, tick{"100%", date, "end"})
		}
	}
	return c
}

func promptsChart(days []feed.DayInsight) chart {
	return newChart("Prompts per day", days,
		func(d feed.DayInsight) (int64, bool) { return int64(d.Prompts), d.Prompts > 0 },
		[]int64{2, 5, 10, 15, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10000},
		func(n int64) string { return fmt.Sprint(n) })
}

func waitsChart(days []feed.DayInsight) chart {
	const minute, hour = 60, 60 * 60
	return newChart("Median time to decision, by the day of asking", days,
		func(d feed.DayInsight) (int64, bool) { return int64(d.Median.Seconds()), d.Decided > 0 },
		[]int64{5, 15, 30, minute, 2 * minute, 5 * minute, 15 * minute, 30 * minute, hour, 3 * hour, 6 * hour, 12 * hour, 24 * hour, 96 * hour, 360 * hour},
		func(n int64) string { return duration(time.Duration(n) * time.Second) })
}

// ruleBar is a rule's prompts against those of the rule that asks most: approved first, then refused.
type ruleBar struct {
	feed.RuleInsight
	AskedWidth, DecidedWidth, ApprovedWidth string
}

type insightsPage struct {
	feed.Insights
	Prompts, Decided, Automatic int
	PromptsChart, WaitsChart    chart
	Bars                        []ruleBar
	// Offered are the suggestions that the page shows. Alone says that the reader's changes need no second admin.
	Offered []string
	Alone   bool
}

func showInsights(v *visit) error {
	frame := frame{Title: "Insights", Section: "insights", Page: insightsPage{}}
	if v.live() {
		return v.show("insights", frame)
	}
	insights, err := v.feed.Insights(v.ctx, v.actor)
	if err != nil {
		return err
	}
	page := insightsPage{Insights: insights, PromptsChart: promptsChart(insights.Days), WaitsChart: waitsChart(insights.Days)}
	for _, d := range insights.Days {
		page.Prompts, page.Decided, page.Automatic = page.Prompts+d.Prompts, page.Decided+d.Decided, page.Automatic+d.Automatic
	}
	for _, rule := range insights.Rules[:min(len(insights.Rules), rulesShown)] {
		width := func(n int) string { return percent(100 * float64(n) / float64(insights.Rules[0].Asked)) }
		page.Bars = append(page.Bars, ruleBar{rule, width(rule.Asked), width(rule.Approved + rule.Refused), width(rule.Approved)})
		page.Offered = append(page.Offered, rule.Suggestions...)
	}
	if len(page.Offered) > 0 && v.actor.Person.Admin {
		if page.Alone, err = v.engine.ActsAlone(v.ctx, v.actor); err != nil {
			return err
		}
	}
	frame.Page = page
	return v.show("insights", frame)
}

func proposeSuggestions(v *visit) error {
	extended, err := v.feed.WithSuggestions(v.ctx, v.actor, v.r.PostForm["rule"])
	if err != nil {
		return v.retry(err, showInsights)
	}
	a, err := v.engine.ReplacePolicy(v.ctx, v.actor, []byte(extended.Source), extended.Version)
	if err != nil {
		return v.retry(err, showInsights)
	}
	return v.applied(a, "/insights", "The policy now allows it.")
}
