package stdio

import (
	"context"
	"net/http"
	"time"

	"reeflexd/ot"
)

// relistenEvery is slow, since the gateway records the requests of a token that it no longer knows.
const relistenEvery = 2 * time.Second

// listen keeps open the stream on which hosts from before subscriptions/listen learn of new tools.
func (b *bridge) listen() {
	for missed := false; ; missed = true {
		if response, err := b.gateway.ask(b.open, http.MethodGet, b.header(&message{}), nil); err == nil {
			if missed && response.StatusCode == http.StatusOK {
				b.write(toolsChanged(nil))
			}
			_ = receive(response, func(news *message) { b.write(news.text) }) // The host's next call shows what is wrong.
		}
		if !ot.Pause(b.open, relistenEvery) {
			return
		}
	}
}

// subscribe keeps a host's subscription alive across restarts of the gateway, whose tools may have changed meanwhile.
func (b *bridge) subscribe(ctx context.Context, m *message) error {
	var acknowledged, refused bool
	take := func(news *message) {
		switch acknowledges := news.Method == "notifications/subscriptions/acknowledged"; {
		case !acknowledged:
			acknowledged, refused = acknowledges, news.answers()
			b.write(news.text)
		case acknowledges && string(member(news.Params, "notifications", "toolsListChanged")) == "true":
			b.write(toolsChanged(member(news.Params, "_meta")))
		case !acknowledges && !news.answers():
			b.write(news.text)
		}
	}
	for {
		response, err := b.gateway.ask(ctx, http.MethodPost, b.header(m), m.text)
		if err == nil {
			err = receive(response, take)
		}
		if err != nil && !acknowledged {
			return err
		}
		if refused || !ot.Pause(ctx, relistenEvery) {
			return nil
		}
	}
}
