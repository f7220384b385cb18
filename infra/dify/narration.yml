# The optional workflow that phrases two paragraphs of the morning briefing. Panqian's schedule calls
# it, and checks what it returns against the evidence before anything is sent.
kind: app
version: 0.6.0
app: {name: 盘前解读, description: 为早报概括市场和持仓的走势, mode: workflow, icon: 📝, icon_background: '#FFEAD5'}
dependencies: []
workflow:
  conversation_variables: []
  environment_variables: []
  features: {}
  graph:
    viewport: {x: 0, y: 0, zoom: 1}
    nodes:
    - id: start
      type: custom
      position: {x: 0, y: 0}
      data:
        type: start
        title: 开始
        variables:
        - {variable: briefing, label: 资料, type: paragraph, required: true, max_length: 60000, options: []}

    - id: write
      type: custom
      position: {x: 300, y: 0}
      data:
        type: llm
        title: 撰写
        model: {provider: langgenius/deepseek/deepseek, name: deepseek-chat, mode: chat, completion_params: {temperature: 0.3}}
        prompt_template:
        - role: system
          text: |-
            你为一份盘前早报撰写两段话，读者是普通投资者。只能使用“资料”里的事实。
            market_overview：市场概况，不超过 120 字，只谈指数和大盘趋势。
            action_advice：概括“组合信号”里各标的的走势，不超过 200 字，先写有变化的。
            规则：
            1. 名称照抄资料。数字照抄或不写，不要自己计算或取整。
            2. 一句话只谈一个标的，或信号相同的几个标的。先写名称，再写它的数字和方向。
            3. 不提资料以外的标的、板块、消息或原因。
            4. 不预测涨跌，不给任何买卖或仓位建议，不写“买入”“卖出”“持有”，不承诺收益，不写链接，不写免责声明。
            5. 你写的每句话都会由程序逐词核对，看不懂的说法会使两段话全部作废。请用平实的书面语，沿用资料里的措辞，不用口语、比喻和成语，不作比较，不用“分别”“两者”“一是”。
               可用的说法：上涨、下跌、收于、涨跌不一、评分、前值、由…转为…、走势偏强、走势中性、走势偏弱、震荡。
        - {role: user, text: "资料：\n{{#start.briefing#}}"}
        context: {enabled: false, variable_selector: []}
        vision: {enabled: false}
        structured_output_enabled: true
        structured_output:
          schema:
            type: object
            additionalProperties: false
            required: [market_overview, action_advice]
            properties:
              market_overview: {type: string}
              action_advice: {type: string}

    - id: end
      type: custom
      position: {x: 600, y: 0}
      data:
        type: end
        title: 结束
        outputs:
        - {variable: market_overview, value_selector: [write, structured_output, market_overview]}
        - {variable: action_advice, value_selector: [write, structured_output, action_advice]}

    edges:
    - {id: e1, type: custom, source: start, sourceHandle: source, target: write, targetHandle: target, data: {sourceType: start, targetType: llm}}
    - {id: e2, type: custom, source: write, sourceHandle: source, target: end, targetHandle: target, data: {sourceType: llm, targetType: end}}
