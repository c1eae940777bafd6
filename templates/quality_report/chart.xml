{% load l10n %}{% localize off %}<?xml version="1.0" encoding="UTF-8" standalone="yes"?>
{# Word rejects a chart whose elements are not in the order of the DrawingML schema. #}
<c:chartSpace xmlns:c="http://schemas.openxmlformats.org/drawingml/2006/chart" xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main" xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships">
  <c:roundedCorners val="0"/>
  <c:chart>
    <c:autoTitleDeleted val="1"/>
    <c:plotArea>
      <c:layout/>
      {% if chart.kind == "line" %}<c:lineChart><c:grouping val="standard"/>
      {% else %}<c:barChart><c:barDir val="{% if chart.kind == 'bar' %}bar{% else %}col{% endif %}"/><c:grouping val="clustered"/>{% endif %}
        <c:varyColors val="0"/>
        <c:ser>
          <c:idx val="0"/><c:order val="0"/>
          <c:tx><c:strRef><c:f>{{ sheet }}!$B$1</c:f><c:strCache><c:ptCount val="1"/><c:pt idx="0"><c:v>{{ chart.series_name }}</c:v></c:pt></c:strCache></c:strRef></c:tx>
          {% if chart.kind == "line" %}
          <c:spPr><a:ln w="22225">{% partialdef fill inline %}<a:solidFill><a:srgbClr val="1D5C8F"/></a:solidFill>{% endpartialdef %}</a:ln></c:spPr>
          <c:marker><c:symbol val="circle"/><c:size val="6"/><c:spPr>{% partial fill %}</c:spPr></c:marker>
          {% else %}<c:spPr>{% partial fill %}</c:spPr><c:invertIfNegative val="0"/>{% endif %}
          <c:dLbls>
            <c:numFmt formatCode="{{ chart.number_format }}" sourceLinked="0"/>
            <c:txPr><a:bodyPr wrap="none"/>{% partialdef font inline %}<a:lstStyle/><a:p><a:pPr><a:defRPr sz="900"><a:latin typeface="Times New Roman"/><a:ea typeface="宋体"/></a:defRPr></a:pPr><a:endParaRPr lang="zh-CN"/></a:p>{% endpartialdef %}</c:txPr>
            <c:dLblPos val="{% if chart.kind == 'line' %}t{% else %}outEnd{% endif %}"/>
            <c:showLegendKey val="0"/><c:showVal val="1"/><c:showCatName val="0"/><c:showSerName val="0"/><c:showPercent val="0"/><c:showBubbleSize val="0"/>
          </c:dLbls>
          <c:cat><c:strRef><c:f>{{ sheet }}!$A$2:$A${{ last_row }}</c:f><c:strCache><c:ptCount val="{{ chart.points|length }}"/>
            {% for label, value in chart.points %}<c:pt idx="{{ forloop.counter0 }}"><c:v>{{ label }}</c:v></c:pt>{% endfor %}
          </c:strCache></c:strRef></c:cat>
          <c:val><c:numRef><c:f>{{ sheet }}!$B$2:$B${{ last_row }}</c:f><c:numCache><c:formatCode>General</c:formatCode><c:ptCount val="{{ chart.points|length }}"/>
            {% for label, value in chart.points %}<c:pt idx="{{ forloop.counter0 }}"><c:v>{{ value }}</c:v></c:pt>{% endfor %}
          </c:numCache></c:numRef></c:val>
          {% if chart.kind == "line" %}<c:smooth val="0"/>{% endif %}
        </c:ser>
      {% if chart.kind == "line" %}<c:marker val="1"/><c:axId val="1"/><c:axId val="2"/></c:lineChart>
      {% else %}<c:gapWidth val="70"/><c:axId val="1"/><c:axId val="2"/></c:barChart>{% endif %}
      <c:catAx>
        <c:axId val="1"/>
        <c:scaling><c:orientation val="{% if chart.kind == 'bar' %}maxMin{% else %}minMax{% endif %}"/></c:scaling>
        <c:delete val="0"/><c:axPos val="{% if chart.kind == 'bar' %}l{% else %}b{% endif %}"/>
        <c:majorTickMark val="none"/><c:minorTickMark val="none"/><c:tickLblPos val="nextTo"/>
        <c:spPr><a:ln w="9525"><a:solidFill><a:srgbClr val="8A949E"/></a:solidFill></a:ln></c:spPr>
        <c:crossAx val="2"/><c:crosses val="autoZero"/><c:tickLblSkip val="1"/>
      </c:catAx>
      <c:valAx>
        <c:axId val="2"/>
        <c:scaling><c:orientation val="minMax"/>{% if axis_maximum %}<c:max val="{{ axis_maximum }}"/>{% endif %}<c:min val="{{ axis_minimum }}"/></c:scaling>
        <c:delete val="{% if chart.kind == 'line' %}0{% else %}1{% endif %}"/><c:axPos val="{% if chart.kind == 'bar' %}t{% else %}l{% endif %}"/>
        {% if chart.kind == "line" %}<c:majorGridlines><c:spPr><a:ln w="6350"><a:solidFill><a:srgbClr val="DDE3E9"/></a:solidFill></a:ln></c:spPr></c:majorGridlines>{% endif %}
        <c:numFmt formatCode="0" sourceLinked="0"/>
        <c:majorTickMark val="none"/><c:minorTickMark val="none"/><c:tickLblPos val="nextTo"/>
        <c:spPr><a:ln><a:noFill/></a:ln></c:spPr>
        <c:crossAx val="1"/><c:crosses val="autoZero"/><c:crossBetween val="between"/>{% if chart.kind == "line" %}<c:majorUnit val="5"/>{% endif %}
      </c:valAx>
    </c:plotArea>
    <c:plotVisOnly val="1"/>
  </c:chart>
  <c:spPr><a:noFill/><a:ln><a:noFill/></a:ln></c:spPr>
  <c:txPr><a:bodyPr/>{% partial font %}</c:txPr>
  <c:externalData r:id="rId1"><c:autoUpdate val="0"/></c:externalData>
</c:chartSpace>{% endlocalize %}
